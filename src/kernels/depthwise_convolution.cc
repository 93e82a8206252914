#include "kernels/convolution.h"
#include "kernels/depthwise_row.h"
#include "kernels/transpose.h"

namespace kerf::kernels {
namespace {

class DepthwiseConvolution final : public BandedConvolution {
 public:
  explicit DepthwiseConvolution(const ConvolutionShape& shape) : shape_(shape) {}

  std::string filter_layout() const override { return "filter by taps"; }

  size_t packed_filter_size() const override { return shape_.window.taps() * shape_.in_channels; }

  void pack_filter(const void* filter, void* packed) const override {
    const size_t taps = shape_.window.taps();
    transpose_words(filter, taps, packed, shape_.in_channels, shape_.in_channels, taps);
  }

  size_t scratch_bytes() const override { return 0; }

  void run(Team& team, const Operands& operands) const override {
    const size_t row_cost =
        static_cast<size_t>(shape_.window.width.output) * packed_filter_size() / 4;
    team.for_ranges(shape_.window.output_rows(), row_cost, [&](size_t begin, size_t end) {
      const int64_t first_pixel = static_cast<int64_t>(begin) * shape_.window.width.output;
      Operands part = operands;
      part.out.data = operands.out.at(first_pixel);
      part.epilogue = operands.epilogue.at(static_cast<size_t>(first_pixel), 0);
      run_band({.first_row = begin,
                .rows = end - begin,
                .first_channel = 0,
                .channels = shape_.in_channels},
               part);
    });
  }

  void run_band(const Band& band, const Operands& operands) const override {
    depthwise_rows(shape_, band, operands);
  }

 private:
  ConvolutionShape shape_;
};

}  // namespace

std::unique_ptr<BandedConvolution> depthwise_convolution(const ConvolutionShape& shape) {
  return std::make_unique<DepthwiseConvolution>(shape);
}

}  // namespace kerf::kernels

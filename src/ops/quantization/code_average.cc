#include "ops/quantization/code_average.h"

#include <algorithm>

#include "ops/spatial/sliding_window.h"

namespace kerf::ops {
namespace {

class CodeAverage final : public Operator {
 public:
  CodeAverage(const Node& pool, const kernels::Coding& input, const CodeResult& result)
      : Operator({.strided = {0}, .strided_output = true}),
        window_(pool.attributes),
        is_global_(pool.is("GlobalAveragePool")),
        mean_{input, result.coding, pool.attributes.flag("count_include_pad")},
        type_(result.type) {}

  void infer(Inference& inference) const override {
    inference.output().type = type_;
    ImageDims image = ImageDims::of(inference.dims(0), ChannelOrder::Last);
    image.space = is_global_ ? Dims(image.space.size(), 1)
                             : window_.output_space(image.space, window_.kernel_shape());
    inference.output().dims = image.joined(ChannelOrder::Last);
  }

  Kernel prepare(Preparation& preparation) const override {
    // A global average has few rows, so threads share the channels too.
    constexpr size_t kSliceChannels = 64;
    const ImageDims image = ImageDims::of(preparation.dims(0), ChannelOrder::Last);
    const kernels::Window window =
        is_global_ ? whole_window(image) : window_.resolve(image, window_.kernel_shape());
    const auto channels = static_cast<size_t>(image.channels.number());
    const size_t slices = ceil_divide(channels, kSliceChannels);
    const size_t cost = static_cast<size_t>(window.width.output) * window.taps() * kSliceChannels;
    return [=, mean = mean_, in_stride = preparation.row_stride(0),
            out_stride = preparation.output().row_stride](const Buffers& buffers) {
      buffers.team().for_ranges(window.output_rows() * slices, cost, [&](size_t begin, size_t end) {
        for (size_t task = begin; task < end; ++task) {
          const size_t first = task % slices * kSliceChannels;
          kernels::average_code_row(window, std::min(kSliceChannels, channels - first), mean,
                                    {buffers.in<uint8_t>(0) + first, in_stride},
                                    {buffers.out<uint8_t>() + first, out_stride}, task / slices);
        }
      });
    };
  }

 private:
  /// The pixels of an image lie in one line.
  static kernels::Window whole_window(const ImageDims& image) {
    const int64_t pixels = product(image.space).number();
    return {.batch = image.batch.number(), .width = {.input = pixels, .kernel = pixels}};
  }

  SlidingWindow window_;
  bool is_global_;
  kernels::CodeMean mean_;
  ElementType type_;
};

}  // namespace

OperatorPtr code_average(const Node& pool, const kernels::Coding& input, const CodeResult& result) {
  return std::make_shared<CodeAverage>(pool, input, result);
}

}  // namespace kerf::ops

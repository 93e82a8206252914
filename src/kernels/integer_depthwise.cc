#include <algorithm>

#include "kernels/depthwise_row.h"
#include "kernels/integer_convolution.h"
#include "kernels/member_scratch.h"
#include "kernels/sum_finisher.h"

namespace kerf::kernels {
namespace {

/// The float kernel, on a ring of input rows less their zero point. It takes as few instructions as
/// one for integers would.
class IntegerDepthwise final : public IntegerConvolution {
 public:
  IntegerDepthwise(const ConvolutionShape& shape, Filter filter, size_t threads)
      : shape_(shape),
        filter_(filter),
        threads_(threads),
        ring_rows_(
            std::clamp<int64_t>(shape.window.height.input, 1, shape.window.height.covered(1))) {}

  std::string filter_layout() const override { return "integer filter by taps"; }

  size_t packed_filter_bytes() const override { return shape_.window.taps() * shape_.in_channels; }

  void pack_filter(const uint8_t* filter, void* packed) const override {
    const size_t taps = shape_.window.taps();
    for (size_t i = 0; i < packed_filter_bytes(); ++i)
      static_cast<uint8_t*>(packed)[i % taps * shape_.in_channels + i / taps] = filter[i];
  }

  size_t scratch_bytes() const override {
    return checked_add(shared_bytes(), MemberScratch::total_bytes(member_bytes(), threads_));
  }

  void run(Team& team, const Operands& operands) const override {
    const SumFinisher finisher(operands, shape_.out_channels, operands.scratch);
    auto* const filter = reinterpret_cast<float*>(operands.scratch +
                                                  SumFinisher::scratch_bytes(shape_.out_channels));
    widen_filter(operands, filter);
    const MemberScratch scratch(operands.scratch + shared_bytes(), member_bytes(), team.size());
    const size_t rows = shape_.window.output_rows();
    const size_t tasks = std::min(rows, team.size());
    team.for_each(tasks, [&](size_t task, size_t member) {
      convolve(operands, filter, finisher, rows * task / tasks, rows * (task + 1) / tasks,
               scratch.part(member));
    });
  }

 private:
  size_t filter_size() const { return packed_filter_bytes() + shape_.in_channels; }
  size_t shared_bytes() const {
    return SumFinisher::scratch_bytes(shape_.out_channels) + channel_array_bytes(filter_size());
  }
  size_t row_size(int64_t pixels) const {
    return checked_multiply(static_cast<size_t>(pixels), shape_.in_channels);
  }
  size_t ring_bytes() const {
    return channel_array_bytes(row_size(ring_rows_ * shape_.window.width.input));
  }
  size_t member_bytes() const {
    return checked_add(ring_bytes(), channel_array_bytes(row_size(shape_.window.width.output)));
  }

  /// Writes the weights less their zero points, and then the offsets.
  void widen_filter(const Operands& operands, float* filter) const {
    const size_t channels = shape_.in_channels;
    const size_t taps = shape_.window.taps();
    float* const offsets = filter + taps * channels;
    dequantize({static_cast<const uint8_t*>(operands.filter), channels},
               {.zero = kSignBit, .flip = filter_.flip}, {filter, channels}, {taps, channels});
    for (size_t channel = 0; channel < channels; ++channel) {
      offsets[channel] = static_cast<float>(value_at(operands.offsets, channel, 0));
      const int32_t zero = filter_zero(operands, channel, filter_);
      for (size_t tap = 0; zero != 0 && tap < taps; ++tap)
        filter[tap * channels + channel] -= static_cast<float>(zero);
    }
  }

  void convolve(const Operands& operands, const float* filter, const SumFinisher& finisher,
                size_t begin, size_t end, std::byte* scratch) const {
    const Window& window = shape_.window;
    const size_t channels = shape_.in_channels;
    const int64_t width = window.width.input;
    const auto pixels = static_cast<size_t>(window.width.output);
    const Pixels<const uint8_t> image{operands.in, shape_.in_stride};
    const Coding steps{.zero = operands.in_coding.zero, .flip = operands.in_coding.flip};
    auto* const ring = reinterpret_cast<float*>(scratch);
    auto* const sums = reinterpret_cast<float*>(scratch + ring_bytes());
    ConvolutionShape dense = shape_;
    dense.in_stride = channels;

    int64_t next = 0;  // The first input row of the batch that the ring has not had.
    for (size_t index = begin; index < end; ++index) {
      const Window::Row row = window.output_row(index);
      const int64_t top = window.height.source(row.y, 0);
      const auto in_batch = [&](int64_t y) {
        return row.image * window.height.input + std::clamp<int64_t>(y, 0, window.height.input);
      };
      for (next = std::max(next, in_batch(top)); next < in_batch(top + window.height.covered(1));
           ++next) {
        dequantize({image.at(next * width), image.stride}, steps,
                   {ring + row_size(next % ring_rows_ * width), channels},
                   {static_cast<size_t>(width), channels});
      }
      depthwise_rows(dense,
                     {.first_row = index,
                      .rows = 1,
                      .first_channel = 0,
                      .channels = channels,
                      .ring_pixels = std::max<int64_t>(ring_rows_ * width, 1)},
                     {.in = ring,
                      .filter = filter,
                      .out = {sums, channels},
                      .epilogue = {.bias = filter + packed_filter_bytes()},
                      .scratch = nullptr});
      finisher.finish(sums, channels, true, index * pixels, 0, {pixels, channels});
    }
  }

  ConvolutionShape shape_;
  Filter filter_;
  size_t threads_;
  int64_t ring_rows_;
};

}  // namespace

std::unique_ptr<IntegerConvolution> integer_depthwise(const ConvolutionShape& shape,
                                                      IntegerConvolution::Filter filter,
                                                      size_t threads) {
  return std::make_unique<IntegerDepthwise>(shape, filter, threads);
}

}  // namespace kerf::kernels

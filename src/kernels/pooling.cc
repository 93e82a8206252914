#include "kernels/pooling.h"

#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/pooling.cc"
#include <hwy/foreach_target.h>

#include "kernels/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kerf::kernels::HWY_NAMESPACE {

/// The input pixels under one window. Steps count floats.
struct Patch {
  const float* corner;
  int64_t planes;
  int64_t lines;
  int64_t taps;
  int64_t plane_step;
  int64_t line_step;
  int64_t tap_step;
};

/// Pools `kVectors` vectors of channels at once, which hides the latency of each. The last has
/// `lanes` lanes.
template <bool kIsMaximum, size_t kVectors>
HWY_INLINE void pool_channels(const Patch& patch, size_t channel, size_t lanes, Vector scale,
                              float* pixel) {
  const auto lanes_of = [&](size_t vector) { return vector + 1 == kVectors ? lanes : kLanes; };
  Vector results[kVectors];
  KERF_UNROLL
  for (Vector& result : results)
    result = splat(kIsMaximum ? -std::numeric_limits<float>::infinity() : 0);
  for (int64_t plane = 0; plane < patch.planes; ++plane) {
    for (int64_t line = 0; line < patch.lines; ++line) {
      const float* in = patch.corner + plane * patch.plane_step + line * patch.line_step + channel;
      for (int64_t tap = 0; tap < patch.taps; ++tap) {
        KERF_UNROLL
        for (size_t i = 0; i < kVectors; ++i) {
          const Vector value = load(in + tap * patch.tap_step + i * kLanes, lanes_of(i));
          results[i] = kIsMaximum ? hn::Max(value, results[i]) : results[i] + value;
        }
      }
    }
  }
  KERF_UNROLL
  for (size_t i = 0; i < kVectors; ++i)
    store(kIsMaximum ? results[i] : results[i] * scale, pixel + channel + i * kLanes, lanes_of(i));
}

/// Pools the channels from `channel` on, in blocks of `kVectors` vectors and then in smaller ones.
template <bool kIsMaximum, size_t kVectors = 8>
HWY_INLINE void pool_pixel(const Patch& patch, size_t channel, size_t channels, Vector scale,
                           float* pixel) {
  for (; channel + (kVectors - 1) * kLanes < channels; channel += kVectors * kLanes) {
    const size_t lanes = std::min(kLanes, channels - channel - (kVectors - 1) * kLanes);
    pool_channels<kIsMaximum, kVectors>(patch, channel, lanes, scale, pixel);
  }
  if constexpr (kVectors > 1)
    pool_pixel<kIsMaximum, kVectors / 2>(patch, channel, channels, scale, pixel);
}

template <bool kIsMaximum>
HWY_INLINE void pool_pixels(Pooling pooling, const Window& window, size_t channels,
                            Pixels<const float> in, Pixels<float> out, size_t index) {
  const Window::Row row = window.output_row(index);
  const WindowAxis::Taps planes = window.depth.real_taps(row.z);
  const WindowAxis::Taps lines = window.height.real_taps(row.y);
  const bool counts_padding = pooling == Pooling::AverageWithPadding;
  const int64_t counted_lines = window.depth.counted_taps(row.z, counts_padding) *
                                window.height.counted_taps(row.y, counts_padding);
  const auto stride = static_cast<int64_t>(in.stride);
  Patch patch{
      .corner = in.data,
      .planes = planes.end - planes.begin,
      .lines = lines.end - lines.begin,
      .taps = 0,
      .plane_step = window.depth.dilation * window.height.input * window.width.input * stride,
      .line_step = window.height.dilation * window.width.input * stride,
      .tap_step = window.width.dilation * stride};
  const int64_t first_row = window.source_row(row, planes.begin, lines.begin);

  const WindowAxis width = window.width;
  // Whole windows that are a pixel apart, in dense rows, can be pooled as if they were channels.
  const bool joins_pixels = width.stride == 1 && in.stride == channels && out.stride == channels;
  const int64_t whole_end = std::min(width.output, width.input - width.source(0, width.kernel - 1));
  for (int64_t x = 0, pixels = 1; x < width.output; x += pixels) {
    const WindowAxis::Taps taps = width.real_taps(x);
    pixels = joins_pixels && taps.end - taps.begin == width.kernel ? whole_end - x : 1;
    patch.taps = first_row < 0 ? 0 : taps.end - taps.begin;
    if (patch.taps > 0) patch.corner = in.at(first_row + width.source(x, taps.begin));
    const int64_t counted =
        kIsMaximum ? 1
                   : std::max<int64_t>(counted_lines * width.counted_taps(x, counts_padding), 1);
    pool_pixel<kIsMaximum>(patch, 0, pixels * channels, splat(1 / static_cast<float>(counted)),
                           out.at(static_cast<int64_t>(index) * width.output + x));
  }
}

void pool_vectors(Pooling pooling, const Window& window, size_t channels, Pixels<const float> in,
                  Pixels<float> out, size_t row) {
  if (pooling == Pooling::Maximum) {
    pool_pixels<true>(pooling, window, channels, in, out, row);
  } else {
    pool_pixels<false>(pooling, window, channels, in, out, row);
  }
}

}  // namespace kerf::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kerf::kernels {

HWY_EXPORT(pool_vectors);

void pool_row(Pooling pooling, const Window& window, size_t channels, Pixels<const float> in,
              Pixels<float> out, size_t row) {
  HWY_DYNAMIC_DISPATCH(pool_vectors)(pooling, window, channels, in, out, row);
}

}  // namespace kerf::kernels
#endif

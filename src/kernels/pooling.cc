#include "kernels/pooling.h"

#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/pooling.cc"
#include <hwy/foreach_target.h>

#include "kernels/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kerf::kernels::HWY_NAMESPACE {

/// The taps along one axis that an average divides by.
HWY_INLINE int64_t counted_taps(Pooling pooling, const WindowAxis& axis, int64_t position) {
  const WindowAxis::Taps taps =
      pooling == Pooling::AverageWithPadding
          ? axis.taps_within(position, -axis.pad_begin, axis.input + axis.pad_end)
          : axis.real_taps(position);
  return taps.end - taps.begin;
}

template <bool kIsMaximum>
HWY_INLINE void pool_pixels(Pooling pooling, const Window& window, size_t channels,
                            Pixels<const float> in, Pixels<float> out, size_t index) {
  const Window::Row row = window.output_row(index);
  const WindowAxis::Taps planes = window.depth.real_taps(row.z);
  const WindowAxis::Taps lines = window.height.real_taps(row.y);
  const int64_t counted_lines =
      counted_taps(pooling, window.depth, row.z) * counted_taps(pooling, window.height, row.y);
  const auto stride = static_cast<int64_t>(in.stride);
  const int64_t tap_step = window.width.dilation * stride;
  const int64_t line_step = window.height.dilation * window.width.input * stride;
  const int64_t plane_step =
      window.depth.dilation * window.height.input * window.width.input * stride;
  const int64_t first_row = window.source_row(row, planes.begin, lines.begin);

  for (int64_t x = 0; x < window.width.output; ++x) {
    const WindowAxis::Taps taps = window.width.real_taps(x);
    const int64_t corner = (first_row + window.width.source(x, taps.begin)) * stride;
    const int64_t counted =
        std::max<int64_t>(counted_lines * counted_taps(pooling, window.width, x), 1);
    float* const pixel = out.at(static_cast<int64_t>(index) * window.width.output + x);
    for_vectors(channels, [&](size_t channel, size_t lanes) KERF_LAMBDA {
      Vector result = splat(kIsMaximum ? -std::numeric_limits<float>::infinity() : 0);
      for (int64_t plane = 0; plane < planes.end - planes.begin; ++plane) {
        for (int64_t line = 0; line < lines.end - lines.begin; ++line) {
          int64_t offset = corner + plane * plane_step + line * line_step;
          for (int64_t tap = taps.begin; tap < taps.end; ++tap, offset += tap_step) {
            const Vector value = load(in.data + offset + channel, lanes);
            result = kIsMaximum ? hn::Max(value, result) : result + value;
          }
        }
      }
      store(kIsMaximum ? result : result / splat(static_cast<float>(counted)), pixel + channel,
            lanes);
    });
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

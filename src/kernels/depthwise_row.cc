#include "kernels/depthwise_row.h"

#include <algorithm>

#include "kernels/channel_loops.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/depthwise_row.cc"
#include <hwy/foreach_target.h>

#include "kernels/epilogue-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kerf::kernels::HWY_NAMESPACE {

/// Output pixels computed at once. With seven weights and an input they fill 16 registers.
constexpr int64_t kStripPixels = 8;
static_assert(kStripPixels % kSummedTogether == 0);

/// Output pixels of one row, evenly spaced, and the input that they read. Offsets and steps count
/// floats.
struct Span {
  const float* in;
  /// Where the first row of taps that is not padding starts. Offsets start over at `ring_size`.
  int64_t first_line;
  int64_t line_step;
  int64_t ring_size;
  int64_t in_stride;
  /// The weights of that row of taps.
  const float* filter;
  int64_t tap_step;
  int64_t tap_rows;

  /// The input pixel of the first output's first tap.
  int64_t first_source;
  /// The distance between two outputs, in pixels.
  int64_t spacing;
  int64_t pixels;
  size_t channels;
  float* out;
  int64_t out_step;
  const float* bias;
  Activation activation;
};

/// Adds one row of taps. Each input is loaded once, and serves every window that holds it. `real`
/// has a bit for each column that is not padding.
template <int64_t kKernel, int64_t kStride>
HWY_INLINE void add_shared_taps(const float* in, int64_t offset, int64_t step, uint32_t real,
                                const float* filter, int64_t tap_step, size_t lanes, Vector* sums) {
  Vector weights[kKernel];
  KERF_UNROLL
  for (int64_t tap = 0; tap < kKernel; ++tap) weights[tap] = load(filter + tap * tap_step, lanes);
  KERF_UNROLL
  for (int64_t column = 0; column < (kStripPixels - 1) * kStride + kKernel; ++column) {
    if (HWY_LIKELY((real >> column & 1) != 0)) {
      const Vector x = load(in + offset, lanes);
      KERF_UNROLL
      for (int64_t pixel = 0; pixel < kStripPixels; ++pixel) {
        const int64_t tap = column - pixel * kStride;
        if (tap >= 0 && tap < kKernel) sums[pixel] = hn::MulAdd(x, weights[tap], sums[pixel]);
      }
    }
    offset += step;
    keep_in_register(offset);
    keep_in_register(real);
  }
}

/// Adds one row of taps of any window.
HWY_INLINE void add_any_taps(const Span& span, const WindowAxis& width, int64_t first_source,
                             const float* in, const float* filter, size_t lanes, Vector* sums) {
  for (int64_t tap = 0; tap < width.kernel; ++tap) {
    const Vector weight = load(filter + tap * span.tap_step, lanes);
    KERF_UNROLL
    for (int64_t pixel = 0; pixel < kStripPixels; ++pixel) {
      const int64_t source = first_source + pixel * width.stride + tap * width.dilation;
      if (width.contains(source))
        sums[pixel] = hn::MulAdd(load(in + source * span.in_stride, lanes), weight, sums[pixel]);
    }
  }
}

/// A bit for each of 32 columns, a dilation apart from `source` on, that lies in the image.
HWY_INLINE uint32_t real_columns(const WindowAxis& width, int64_t source) {
  const auto before = [&](int64_t bound) {
    const int64_t distance = std::max<int64_t>(bound - source, 0);
    const int64_t columns = width.dilation == 1 ? distance : ceil_divide(distance, width.dilation);
    return (uint64_t{1} << std::min<int64_t>(columns, 32)) - 1;
  };
  return static_cast<uint32_t>(before(width.input) & ~before(0));
}

/// A kernel of 0 stands for any window. A narrow span has fewer channels than a vector.
template <int64_t kKernel, int64_t kStride, bool kIsNarrow = false>
HWY_NOINLINE void convolve_span(const Span span, const WindowAxis width) {
  for (int64_t first = 0; first < span.pixels; first += kStripPixels) {
    const int64_t source = span.first_source + first * span.spacing * width.stride;
    const uint32_t real = real_columns(width, source);
    const auto convolve = [&](size_t channel, size_t lanes) KERF_LAMBDA {
      Vector sums[kStripPixels];
      const Vector bias = span.bias ? load(span.bias + channel, lanes) : splat(0);
      KERF_UNROLL
      for (Vector& sum : sums) sum = bias;
      int64_t line = span.first_line;
      for (int64_t row = 0; row < span.tap_rows; ++row) {
        const float* in = span.in + line + channel;
        const float* filter = span.filter + row * width.kernel * span.tap_step + channel;
        if constexpr (kKernel == 0) {
          add_any_taps(span, width, source, in, filter, lanes, sums);
        } else {
          add_shared_taps<kKernel, kStride>(in, source * span.in_stride,
                                            width.dilation * span.in_stride, real, filter,
                                            span.tap_step, lanes, sums);
        }
        line += span.line_step;
        if (line >= span.ring_size) line -= span.ring_size;
      }
      activate_sums(span.activation, sums);
      float* const out = span.out + first * span.out_step + channel;
      KERF_UNROLL
      for (int64_t pixel = 0; pixel < kStripPixels; ++pixel) {
        if (first + pixel < span.pixels) store(sums[pixel], out + pixel * span.out_step, lanes);
      }
    };
    if constexpr (kKernel == 0) {
      for_vectors(span.channels, convolve);
    } else if constexpr (kIsNarrow) {
      convolve(0, span.channels % kLanes);
    } else {
      for (size_t offset = 0; offset < span.channels; offset += kLanes) {
        // A partial last vector is moved back over channels already done.
        convolve(std::min(offset, span.channels - kLanes), kLanes);
      }
    }
  }
}

using SpanFunction = void (*)(Span, WindowAxis);

SpanFunction shared_taps_function(const WindowAxis& width, size_t channels) {
  if (channels < kLanes)
    return width.stride == 1 && width.kernel == 3 ? convolve_span<3, 1, true> : nullptr;
  if (width.stride == 1 && width.kernel == 3) return convolve_span<3, 1>;
  if (width.stride == 1 && width.kernel == 5) return convolve_span<5, 1>;
  if (width.stride == 1 && width.kernel == 7) return convolve_span<7, 1>;
  if (width.stride != 2 || width.dilation != 1) return nullptr;
  if (width.kernel == 3) return convolve_span<3, 2>;
  return width.kernel == 5 ? convolve_span<5, 2> : nullptr;
}

void convolve_rows(const ConvolutionShape& shape, const BandedConvolution::Band& band,
                   const Convolution::Operands& operands) {
  const Window& window = shape.window;
  const WindowAxis& width = window.width;
  const Epilogue& epilogue = operands.epilogue;
  const SpanFunction shared = shared_taps_function(width, band.channels);
  const bool finishes = fits_registers(epilogue.activation) && !epilogue.residual;

  Span span{};
  span.in = operands.in;
  span.in_stride = static_cast<int64_t>(shape.in_stride);
  span.line_step = window.height.dilation * width.input * span.in_stride;
  span.ring_size = band.ring_pixels == INT64_MAX ? INT64_MAX : band.ring_pixels * span.in_stride;
  span.tap_step = static_cast<int64_t>(shape.in_channels);
  // Under dilation, it is outputs that far apart whose windows overlap.
  span.spacing = shared ? width.dilation : 1;
  span.channels = band.channels;
  span.out_step = span.spacing * static_cast<int64_t>(operands.out.stride);
  span.bias = epilogue.bias;
  if (finishes) span.activation = epilogue.activation;

  // A piece of a row is finished and summed while it is in the first-level cache.
  constexpr size_t kPieceFloats = 2048;
  const int64_t piece =
      round_up(static_cast<int64_t>(kPieceFloats / band.channels) + 1, kStripPixels * span.spacing);
  for (size_t index = 0; index < band.rows; ++index) {
    const Window::Row row = window.output_row(band.first_row + index);
    const WindowAxis::Taps taps = window.height.real_taps(row.y);
    span.tap_rows = taps.end - taps.begin;
    span.first_line = window.source_row(row, 0, taps.begin) % band.ring_pixels * span.in_stride;
    span.filter = static_cast<const float*>(operands.filter) +
                  taps.begin * width.kernel * span.tap_step + band.first_channel;
    float* sums = operands.row_sums;
    if (sums) {
      sums += (band.first_row + index) * shape.in_channels + band.first_channel;
      std::fill_n(sums, band.channels, 0.0F);
    }
    for (int64_t start = 0; start < width.output; start += piece) {
      const int64_t first_pixel = static_cast<int64_t>(index) * width.output + start;
      const int64_t pixels = std::min(piece, width.output - start);
      for (int64_t phase = 0; phase < std::min(span.spacing, pixels); ++phase) {
        span.first_source = width.source(start + phase, 0);
        span.pixels = span.spacing == 1 ? pixels : ceil_divide(pixels - phase, span.spacing);
        span.out = operands.out.at(first_pixel + phase);
        (shared ? shared : convolve_span<0, 0>)(span, width);
      }
      float* const out = operands.out.at(first_pixel);
      const auto count = static_cast<size_t>(pixels);
      if (!finishes) {
        finish_rows(epilogue.at(static_cast<size_t>(first_pixel), 0), out, operands.out.stride,
                    count, band.channels);
      }
      if (sums) add_pixels({out, operands.out.stride}, count, band.channels, sums);
    }
  }
}

}  // namespace kerf::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kerf::kernels {

HWY_EXPORT(convolve_rows);

void depthwise_rows(const ConvolutionShape& shape, const BandedConvolution::Band& band,
                    const Convolution::Operands& operands) {
  HWY_DYNAMIC_DISPATCH(convolve_rows)(shape, band, operands);
}

}  // namespace kerf::kernels
#endif

#include "kernels/depthwise_row.h"

#include <algorithm>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/depthwise_row.cc"
#include <hwy/foreach_target.h>

#include "kernels/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kerf::kernels::HWY_NAMESPACE {

/// Output pixels computed at once. With seven weights and an input they fill 16 registers.
constexpr int64_t kStripPixels = 8;

/// Some output pixels of one row whose windows overlap, and the input that they read.
struct Strip {
  /// The first input pixel of the first row of taps that is not padding, at the image's left edge.
  const float* in;
  /// That row of taps' weights.
  const float* filter;
  int64_t tap_rows;
  int64_t in_row_step;
  int64_t in_stride;
  int64_t channels;
  /// The input pixel of the first output's first tap.
  int64_t first_source;
  /// The distance between two outputs, in pixels.
  int64_t spacing;
  int64_t pixels;
  float* out;
  int64_t out_step;
  const float* bias;
  float low;
  float high;
};

/// Adds one row of taps. Each input is loaded once, and serves every window that holds it.
template <int64_t kKernel, int64_t kStride>
HWY_INLINE void add_shared_taps(const Strip& strip, const WindowAxis& width, const float* in,
                                const float* filter, size_t lanes, Vector* sums) {
  Vector weights[kKernel];
  KERF_UNROLL
  for (int64_t tap = 0; tap < kKernel; ++tap) {
    weights[tap] = load(filter + tap * strip.channels, lanes);
  }
  int64_t source = strip.first_source;
  int64_t offset = source * strip.in_stride;
  KERF_UNROLL
  for (int64_t column = 0; column < (kStripPixels - 1) * kStride + kKernel; ++column) {
    if (static_cast<uint64_t>(source) < static_cast<uint64_t>(width.input)) {
      const Vector x = load(in + offset, lanes);
      KERF_UNROLL
      for (int64_t pixel = 0; pixel < kStripPixels; ++pixel) {
        const int64_t tap = column - pixel * kStride;
        if (tap >= 0 && tap < kKernel) sums[pixel] = hn::MulAdd(x, weights[tap], sums[pixel]);
      }
    }
    source += width.dilation;
    offset += width.dilation * strip.in_stride;
  }
}

/// Adds one row of taps of any window.
HWY_INLINE void add_any_taps(const Strip& strip, const WindowAxis& width, const float* in,
                             const float* filter, size_t lanes, Vector* sums) {
  for (int64_t tap = 0; tap < width.kernel; ++tap) {
    const Vector weight = load(filter + tap * strip.channels, lanes);
    KERF_UNROLL
    for (int64_t pixel = 0; pixel < kStripPixels; ++pixel) {
      const int64_t source =
          strip.first_source + pixel * strip.spacing * width.stride + tap * width.dilation;
      if (width.contains(source)) {
        sums[pixel] = hn::MulAdd(load(in + source * strip.in_stride, lanes), weight, sums[pixel]);
      }
    }
  }
}

/// A kernel of 0 stands for any window.
template <int64_t kKernel, int64_t kStride>
HWY_NOINLINE void convolve_strip(const Strip strip, const WindowAxis width) {
  const auto channels = static_cast<size_t>(strip.channels);
  const auto convolve = [&](size_t channel, size_t lanes) KERF_LAMBDA {
    Vector sums[kStripPixels];
    const Vector bias = strip.bias ? load(strip.bias + channel, lanes) : splat(0);
    KERF_UNROLL
    for (Vector& sum : sums) sum = bias;
    for (int64_t row = 0; row < strip.tap_rows; ++row) {
      const float* in = strip.in + row * strip.in_row_step + channel;
      const float* filter = strip.filter + row * width.kernel * strip.channels + channel;
      if constexpr (kKernel == 0) {
        add_any_taps(strip, width, in, filter, lanes, sums);
      } else {
        add_shared_taps<kKernel, kStride>(strip, width, in, filter, lanes, sums);
      }
    }
    KERF_UNROLL
    for (int64_t pixel = 0; pixel < kStripPixels; ++pixel) {
      if (pixel >= strip.pixels) continue;
      store(clamp(sums[pixel], splat(strip.low), splat(strip.high)),
            strip.out + pixel * strip.out_step + channel, lanes);
    }
  };
  if constexpr (kKernel == 0) {
    for_vectors(channels, convolve);
  } else {
    for (size_t offset = 0; offset < channels; offset += kLanes) {
      // A partial last vector is moved back over channels already done.
      convolve(std::min(offset, channels - kLanes), kLanes);
    }
  }
}

using StripFunction = void (*)(Strip, WindowAxis);

StripFunction shared_taps_function(const WindowAxis& width, size_t channels) {
  if (channels < kLanes) return nullptr;
  if (width.stride == 1 && width.kernel == 3) return convolve_strip<3, 1>;
  if (width.stride == 1 && width.kernel == 5) return convolve_strip<5, 1>;
  if (width.stride == 1 && width.kernel == 7) return convolve_strip<7, 1>;
  if (width.stride != 2 || width.dilation != 1) return nullptr;
  if (width.kernel == 3) return convolve_strip<3, 2>;
  return width.kernel == 5 ? convolve_strip<5, 2> : nullptr;
}

void convolve_row(const ConvolutionShape& shape, const Convolution::Operands& operands,
                  size_t index) {
  const Window& window = shape.window;
  const WindowAxis& width = window.width;
  const Window::Row row = window.output_row(index);
  const WindowAxis::Taps taps = window.height.real_taps(row.y);
  const size_t first_pixel = index * static_cast<size_t>(width.output);
  float* const out = operands.out.at(static_cast<int64_t>(first_pixel));
  const Epilogue epilogue = operands.epilogue.at(first_pixel, 0);
  const bool clamps = epilogue.activation.kind == Activation::Kind::Clamp && !epilogue.residual;
  const StripFunction shared = shared_taps_function(width, shape.in_channels);

  Strip strip{};
  strip.tap_rows = taps.end - taps.begin;
  strip.in_stride = static_cast<int64_t>(shape.in_stride);
  strip.channels = static_cast<int64_t>(shape.in_channels);
  if (strip.tap_rows > 0)
    strip.in = operands.in + window.source_row(row, 0, taps.begin) * strip.in_stride;
  strip.filter = operands.filter + taps.begin * width.kernel * strip.channels;
  strip.in_row_step = window.height.dilation * width.input * strip.in_stride;
  // Under dilation, it is outputs that far apart whose windows overlap.
  strip.spacing = shared ? width.dilation : 1;
  strip.out_step = strip.spacing * static_cast<int64_t>(operands.out.stride);
  strip.bias = epilogue.bias;
  strip.low = clamps ? epilogue.activation.alpha : -std::numeric_limits<float>::infinity();
  strip.high = clamps ? epilogue.activation.beta : std::numeric_limits<float>::infinity();

  const int64_t span = kStripPixels * strip.spacing;
  for (int64_t start = 0; start < width.output; start += span) {
    float* const span_out = out + start * static_cast<int64_t>(operands.out.stride);
    const int64_t span_pixels = std::min(span, width.output - start);
    for (int64_t phase = 0; phase < std::min(strip.spacing, span_pixels); ++phase) {
      strip.first_source = width.source(start + phase, 0);
      strip.pixels =
          strip.spacing == 1 ? span_pixels : ceil_divide(span_pixels - phase, strip.spacing);
      strip.out = span_out + phase * static_cast<int64_t>(operands.out.stride);
      (shared ? shared : convolve_strip<0, 0>)(strip, width);
    }
    if (!clamps) {
      finish_rows(epilogue.at(static_cast<size_t>(start), 0), span_out, operands.out.stride,
                  static_cast<size_t>(span_pixels), shape.in_channels);
    }
  }
}

}  // namespace kerf::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kerf::kernels {

HWY_EXPORT(convolve_row);

void depthwise_row(const ConvolutionShape& shape, const Convolution::Operands& operands,
                   size_t row) {
  HWY_DYNAMIC_DISPATCH(convolve_row)(shape, operands, row);
}

}  // namespace kerf::kernels
#endif

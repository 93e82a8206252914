#include "kernels/channel_loops.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/channel_loops.cc"
#include <hwy/foreach_target.h>

#include "kernels/epilogue-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kerf::kernels::HWY_NAMESPACE {

void scale_channels(std::span<const float* const> pixels, size_t channels, const float* scale,
                    const float* shift, const Activation activation, Pixels<float> out) {
  for (const float* pixel : pixels) {
    if (!shift && activation.kind == Activation::Kind::None) {
      for_vectors(channels, [&](size_t at, size_t lanes) KERF_LAMBDA {
        store(load(pixel + at, lanes) * load(scale + at, lanes), out.data + at, lanes);
      });
    } else {
      for_vectors(channels, [&](size_t at, size_t lanes) KERF_LAMBDA {
        Vector x[] = {hn::MulAdd(load(pixel + at, lanes), load(scale + at, lanes),
                                 shift ? load(shift + at, lanes) : splat(0))};
        activate_sums(activation, x);
        store(x[0], out.data + at, lanes);
      });
      if (!fits_registers(activation)) activate(activation, out.data, out.data, channels);
    }
    out.data += out.stride;
  }
}

void sum_channels(Pixels<const float> pixels, size_t count, size_t channels, float* sums) {
  for_vectors(channels, [&](size_t at, size_t lanes) KERF_LAMBDA {
    Vector total = load(sums + at, lanes);
    for (size_t first = 0; first < count; first += kSummedTogether) {
      const float* const group = pixels.data + first * pixels.stride + at;
      Vector sum = load(group, lanes);
      KERF_UNROLL
      for (size_t i = 1; i < kSummedTogether; ++i) {
        if (first + i < count) sum = sum + load(group + i * pixels.stride, lanes);
      }
      total = total + sum;
    }
    store(total, sums + at, lanes);
  });
}

}  // namespace kerf::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kerf::kernels {

HWY_EXPORT(scale_channels);
HWY_EXPORT(sum_channels);

void scale_pixels(std::span<const float* const> pixels, size_t channels, const float* scale,
                  const float* shift, const Activation& activation, Pixels<float> out) {
  HWY_DYNAMIC_DISPATCH(scale_channels)(pixels, channels, scale, shift, activation, out);
}

void add_pixels(Pixels<const float> pixels, size_t count, size_t channels, float* sums) {
  HWY_DYNAMIC_DISPATCH(sum_channels)(pixels, count, channels, sums);
}

}  // namespace kerf::kernels
#endif

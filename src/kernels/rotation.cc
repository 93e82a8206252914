#include "kernels/rotation.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/rotation.cc"
#include <hwy/foreach_target.h>

#include "kernels/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kerf::kernels::HWY_NAMESPACE {

void rotate_vectors(const float* in, const float* cosines, const float* sines, float* out,
                    size_t half) {
  for_vectors(half, [&](size_t i, size_t lanes) KERF_LAMBDA {
    const size_t j = half + i;
    const Vector first = load(in + i, lanes);
    const Vector second = load(in + j, lanes);
    store(hn::NegMulAdd(second, load(sines + i, lanes), first * load(cosines + i, lanes)), out + i,
          lanes);
    store(hn::MulAdd(first, load(sines + j, lanes), second * load(cosines + j, lanes)), out + j,
          lanes);
  });
}

}  // namespace kerf::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kerf::kernels {

HWY_EXPORT(rotate_vectors);

void rotate_halves(const float* in, const float* cosines, const float* sines, float* out,
                   size_t half) {
  HWY_DYNAMIC_DISPATCH(rotate_vectors)(in, cosines, sines, out, half);
}

}  // namespace kerf::kernels
#endif

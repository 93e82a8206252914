#include "kernels/normalize.h"

#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/normalize.cc"
#include <hwy/foreach_target.h>

#include "kernels/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kerf::kernels::HWY_NAMESPACE {

/// The sum of a row's terms, which `add(sum, offset, lanes)` adds to one of four independent sums.
template <typename Add>
HWY_INLINE float sum_of_terms(size_t count, const Add& add) {
  Vector sums[] = {splat(0), splat(0), splat(0), splat(0)};
  size_t done = 0;
  for (; done + 4 * kLanes <= count; done += 4 * kLanes) {
    KERF_UNROLL
    for (size_t v = 0; v < 4; ++v) sums[v] = add(sums[v], done + v * kLanes, kLanes);
  }
  for_vectors(count - done,
              [&](size_t i, size_t lanes) KERF_LAMBDA { sums[0] = add(sums[0], done + i, lanes); });
  return sum_of_lanes((sums[0] + sums[1]) + (sums[2] + sums[3]));
}

Moments normalize_vectors(const float* in, const float* scale, const float* bias, float epsilon,
                          float* out, size_t count, bool centres) {
  // Two passes: the mean of the squares less the squared mean cancels badly.
  const auto size = static_cast<float>(count);
  const auto add = [=](Vector sum, size_t i, size_t lanes)
                       KERF_LAMBDA { return sum + load(in + i, lanes); };
  const float mean = centres ? sum_of_terms(count, add) / size : 0;
  const float squares = sum_of_terms(count, [=](Vector sum, size_t i, size_t lanes) KERF_LAMBDA {
    const Vector centred = first_lanes(load(in + i, lanes) - splat(mean), lanes, 0);
    return hn::MulAdd(centred, centred, sum);
  });
  const float inverse = 1 / std::sqrt(squares / size + epsilon);

  for_vectors(count, [&](size_t i, size_t lanes) KERF_LAMBDA {
    Vector x = (load(in + i, lanes) - splat(mean)) * splat(inverse);
    if (scale) x = x * load(scale + i, lanes);
    if (bias) x = x + load(bias + i, lanes);
    store(x, out + i, lanes);
  });
  return {.mean = mean, .inverse_deviation = inverse};
}

}  // namespace kerf::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kerf::kernels {

HWY_EXPORT(normalize_vectors);

Moments normalize(const float* in, const float* scale, const float* bias, float epsilon, float* out,
                  size_t count, bool centres) {
  return HWY_DYNAMIC_DISPATCH(normalize_vectors)(in, scale, bias, epsilon, out, count, centres);
}

}  // namespace kerf::kernels
#endif

#include "kernels/normalize.h"

#include <cmath>
#include <limits>

#include "kernels/arithmetic.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/normalize.cc"
#include <hwy/foreach_target.h>

#include "kernels/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kerf::kernels::HWY_NAMESPACE {

void softmax_vectors(const float* in, float* out, size_t count, bool logarithm) {
  constexpr float kLowest = -std::numeric_limits<float>::infinity();
  Vector highest = splat(kLowest);
  for_vectors(count, [&](size_t i, size_t lanes) KERF_LAMBDA {
    highest = hn::Max(highest, first_lanes(load(in + i, lanes), lanes, kLowest));
  });
  highest = hn::MaxOfLanes(Floats(), highest);

  // The maxima's powers of 1 are counted apart: beside them, the others could be lost in rounding.
  Vector maxima = splat(0);
  Vector others = splat(0);
  for_vectors(count, [&](size_t i, size_t lanes) KERF_LAMBDA {
    const Vector shifted = load(in + i, lanes) - highest;
    const Vector power = first_lanes(bounded_exp(shifted), lanes, 0);
    store(logarithm ? shifted : power, out + i, lanes);
    maxima = maxima + hn::IfThenElseZero(shifted == splat(0), power);
    others = others + hn::IfThenZeroElse(shifted == splat(0), power);
  });

  const float excess = sum_of_lanes(maxima) - 1 + sum_of_lanes(others);
  const Vector scale = splat(logarithm ? 1 : 1 / (1 + excess));
  const Vector shift = splat(logarithm ? -std::log1p(excess) : 0);
  for_vectors(count, [&](size_t i, size_t lanes) KERF_LAMBDA {
    store(hn::MulAdd(load(out + i, lanes), scale, shift), out + i, lanes);
  });
}

Moments normalize_vectors(const float* in, const float* scale, const float* bias, float epsilon,
                          float* out, size_t count) {
  // Two passes: the mean of the squares less the squared mean cancels badly.
  const float mean = sum(in, count) / static_cast<float>(count);
  Vector squares = splat(0);
  for_vectors(count, [&](size_t i, size_t lanes) KERF_LAMBDA {
    const Vector centred = first_lanes(load(in + i, lanes) - splat(mean), lanes, 0);
    squares = hn::MulAdd(centred, centred, squares);
  });
  const float inverse = 1 / std::sqrt(sum_of_lanes(squares) / static_cast<float>(count) + epsilon);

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

HWY_EXPORT(softmax_vectors);
HWY_EXPORT(normalize_vectors);

void softmax(const float* in, float* out, size_t count, bool logarithm) {
  HWY_DYNAMIC_DISPATCH(softmax_vectors)(in, out, count, logarithm);
}

Moments normalize(const float* in, const float* scale, const float* bias, float epsilon, float* out,
                  size_t count) {
  return HWY_DYNAMIC_DISPATCH(normalize_vectors)(in, scale, bias, epsilon, out, count);
}

}  // namespace kerf::kernels
#endif

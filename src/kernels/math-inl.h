// Transcendental functions of vectors. Highway includes this once per instruction set.
#if defined(KERF_MATH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KERF_MATH_INL_H
#undef KERF_MATH_INL_H
#else
#define KERF_MATH_INL_H
#endif

#include <numbers>

#include "kernels/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kerf::kernels::HWY_NAMESPACE {

/// Clamps, and keeps NaN. If `low` is above `high`, the result is `high`.
HWY_INLINE Vector clamp(Vector x, Vector low, Vector high) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  return hn::Min(high, hn::Max(low, x));  // x86 returns the second operand if either is NaN.
#else
  x = hn::IfThenElse(x < low, low, x);
  return hn::IfThenElse(x > high, high, x);
#endif
}

/// The coefficients start with that of the highest power.
template <typename... Rest>
HWY_INLINE Vector polynomial(Vector x, float first, Rest... rest) {
  Vector sum = splat(first);
  ((sum = hn::MulAdd(sum, x, splat(rest))), ...);
  return sum;
}

/// 2^n for whole n from -126 to 127, 0 for -127, and infinity for 128.
HWY_INLINE Vector power_of_two(Vector n) {
  // Adding 2^23 moves a whole number into the low bits, from where it shifts into the exponent.
  const auto bits = hn::BitCast(hn::RebindToUnsigned<Floats>(), n + splat(0x1p23F + 127));
  return hn::BitCast(Floats(), hn::ShiftLeft<23>(bits));
}

HWY_INLINE Vector nearest_exponent(Vector x) {
  return hn::Round(x * splat(std::numbers::log2e_v<float>));
}

/// e^x / 2^n, for n = nearest_exponent(x). The minimax fit is within 1e-7, relatively.
HWY_INLINE Vector exp_mantissa(Vector x, Vector n) {
  // ln 2 comes in two parts, the first so short that its product with n is exact.
  const Vector r =
      hn::NegMulAdd(n, splat(-2.12194440e-4F), hn::NegMulAdd(n, splat(0.693359375F), x));
  return polynomial(r, 0.00829031325F, 0.0418979856F, 0.166676366F, 0.499991491F, 0.999999707F,
                    1.0F);
}

/// e^x, but 0 below e^-87.7 and never above e^88. That serves inside sigmoid and softmax.
HWY_INLINE Vector bounded_exp(Vector x) {
  x = clamp(x, splat(-88.0F), splat(88.0F));
  const Vector n = nearest_exponent(x);
  return exp_mantissa(x, n) * power_of_two(n);
}

HWY_INLINE Vector exp(Vector x) {
  x = clamp(x, splat(-105.0F), splat(89.0F));
  const Vector n = nearest_exponent(x);
  const Vector half = hn::Round(n * splat(0.5F));  // 2^n itself may be no float.
  return exp_mantissa(x, n) * power_of_two(half) * power_of_two(n - half);
}

/// 2^t, within 1e-7 relatively. It may be 0 in place of a denormal.
HWY_INLINE Vector exp2(Vector t) {
  const auto of_fraction = [](Vector fraction) KERF_LAMBDA {
    return polynomial(fraction, 0.0018671305F, 0.00901702942F, 0.0557999138F, 0.24016445F,
                      0.693151312F, 1.0F);
  };
#if HWY_TARGET == HWY_AVX3
  // Highway has neither of these instructions, which together halve the work.
  const Vector fraction{_mm512_reduce_ps(t.raw, _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC)};
  return Vector{_mm512_scalef_ps(of_fraction(fraction).raw, t.raw)};
#else
  t = clamp(t, splat(-127.0F), splat(128.0F));
  const Vector whole = hn::Floor(t);
  return of_fraction(t - whole) * power_of_two(whole);
#endif
}

/// x * sigmoid(y).
HWY_INLINE Vector times_sigmoid(Vector x, Vector y) {
  return x / (splat(1) + exp2(y * splat(-std::numbers::log2e_v<float>)));
}

/// x * sigmoid(alpha * x).
HWY_INLINE Vector swish(Vector x, Vector alpha) {
  return x / (splat(1) + exp2(x * (alpha * splat(-std::numbers::log2e_v<float>))));
}

HWY_INLINE Vector hard_sigmoid(Vector x, Vector alpha, Vector beta) {
  return clamp(hn::MulAdd(x, alpha, beta), splat(0), splat(1));
}

HWY_INLINE Vector tanh(Vector x) {
  const Vector size = hn::Abs(x);
  const Vector near_zero =
      x * polynomial(x * x, 62.0F / 2835, -17.0F / 315, 2.0F / 15, -1.0F / 3, 1.0F);
  const Vector far = splat(1) - splat(2) / (bounded_exp(size + size) + splat(1));
  return hn::IfThenElse(size < splat(0.25F), near_zero, hn::CopySignToAbs(far, x));
}

/// 1 - erf(t), for t >= 0. The minimax fit of its logarithm leaves an absolute error of 2e-8 up to
/// t = 4, and falls steeply beyond, so that the result reaches 0.
HWY_INLINE Vector erfc_of_positive(Vector t) {
  return exp2(t * polynomial(t, -4.53585173e-05F, 0.000445507006F, -0.00148943964F,
                             -0.000774632743F, 0.0282536836F, -0.148481617F, -0.918416392F,
                             -1.62790859F));
}

HWY_INLINE Vector erf(Vector x) {
  const Vector size = hn::Abs(x);
  const Vector near_zero = x * splat(2 * std::numbers::inv_sqrtpi_v<float>) *
                           polynomial(x * x, -1.0F / 42, 1.0F / 10, -1.0F / 3, 1.0F);
  const Vector far = splat(1) - erfc_of_positive(size);
  return hn::IfThenElse(size < splat(0.25F), near_zero, hn::CopySignToAbs(far, x));
}

HWY_INLINE Vector gelu(Vector x) {
  // It is max(x, 0) - |x| * P(X > |x|). The minimax fit of that tail's logarithm leaves an absolute
  // error of 1e-7 in the result, and falls until 14.
  const Vector size = hn::Min(hn::Abs(x), splat(14));
  const Vector tail = exp2(polynomial(size, 2.79811699e-05F, -0.000722887161F, 0.00792235966F,
                                      -0.0531561379F, -0.458971019F, -1.1511338F, -1.0F));
  return hn::NegMulAdd(size, tail, hn::IfThenZeroElse(x < splat(0), x));
}

HWY_INLINE Vector gelu_tanh(Vector x) {
  // (1 + tanh(u)) / 2 is sigmoid(2u).
  constexpr float kTwiceScale =
      2 * std::numbers::sqrt2_v<float> * std::numbers::inv_sqrtpi_v<float>;
  return times_sigmoid(x, x * polynomial(x * x, kTwiceScale * 0.044715F, kTwiceScale));
}

}  // namespace kerf::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

// The vector forms cover the common arguments, and give NaN for the others. Those few are then left
// to the standard library.
#include "kernels/functions.h"

#include <cmath>
#include <numbers>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/functions.cc"
#include <hwy/foreach_target.h>

#include "kernels/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kerf::kernels::HWY_NAMESPACE {
namespace {

using Integers = hn::RebindToSigned<Floats>;

/// ln 2 in two parts, the first so short that its product with an exponent is exact.
constexpr float kLn2High = 355.0F / 512;
constexpr auto kLn2Low = static_cast<float>(std::numbers::ln2 - kLn2High);

HWY_INLINE Vector only_where(hn::Mask<Floats> is_covered, Vector x) {
  return hn::IfThenElse(is_covered, x, splat(NAN));
}

/// e^x - `offset`, without cancellation if that is 1.
HWY_INLINE Vector exp_minus(Vector x, float offset) {
  const Vector n = nearest_exponent(x);
  const Vector r = hn::NegMulAdd(n, splat(kLn2Low), hn::NegMulAdd(n, splat(kLn2High), x));
  const Vector excess =
      r * polynomial(r, 1.0F / 5040, 1.0F / 720, 1.0F / 120, 1.0F / 24, 1.0F / 6, 0.5F, 1.0F);
  const Vector scale = power_of_two(n);
  return only_where(hn::Abs(x) < splat(64), hn::MulAdd(scale, excess, scale - splat(offset)));
}

HWY_INLINE Vector logarithm(Vector x) {
  // x = 2^n * (1 + f), where 1 + f is within a factor of sqrt(2) of 1.
  const auto bits = hn::BitCast(Integers(), hn::Abs(x));
  const auto exponent =
      hn::ShiftRight<23>(bits - hn::BitCast(Integers(), splat(std::numbers::sqrt2_v<float> / 2)));
  const Vector n = hn::ConvertTo(Floats(), exponent);
  const Vector f = hn::BitCast(Floats(), bits - hn::ShiftLeft<23>(exponent)) - splat(1);
  // ln(1 + f) = 2 atanh(s), and the first term of that series is 2s = f - sf.
  const Vector s = f / (f + splat(2));
  const Vector tail = polynomial(s * s, 2.0F / 9, 2.0F / 7, 2.0F / 5, 2.0F / 3, 0.0F);
  return only_where(hn::And(x >= splat(0x1p-126F), x < splat(INFINITY)),
                    n * splat(kLn2High) + (f - (s * (f - tail) - n * splat(kLn2Low))));
}

/// sin(x + quarter_turns * pi / 2).
HWY_INLINE Vector sine(Vector x, int quarter_turns) {
  // Taking whole turns off is exact only if the products are not rounded.
  constexpr float kLargestAngle = HWY_NATIVE_FMA ? 0x1p18F : 0.75F;
  constexpr double kQuarterTurn = std::numbers::pi / 2;
  constexpr auto kHigh = static_cast<float>(kQuarterTurn);
  constexpr auto kMiddle = static_cast<float>(kQuarterTurn - kHigh);
  constexpr float kLow = -1.71512451e-15F;
  const auto is_covered = hn::Abs(x) < splat(kLargestAngle);
  const Vector n = hn::Round(hn::IfThenElseZero(is_covered, x) * splat(1 / kHigh));
  const Vector r = hn::NegMulAdd(
      n, splat(kLow), hn::NegMulAdd(n, splat(kMiddle), hn::NegMulAdd(n, splat(kHigh), x)));
  const Vector square = r * r;
  const Vector odd =
      r * polynomial(square, 1.0F / 362880, -1.0F / 5040, 1.0F / 120, -1.0F / 6, 1.0F);
  const Vector even =
      polynomial(square, -1.0F / 3628800, 1.0F / 40320, -1.0F / 720, 1.0F / 24, -0.5F, 1.0F);
  const auto quadrant = hn::ConvertTo(Integers(), n) + hn::Set(Integers(), quarter_turns);
  const auto has_bit = [&](int bit) KERF_LAMBDA {
    return hn::RebindMask(Floats(), hn::TestBit(quadrant, hn::Set(Integers(), bit)));
  };
  const Vector result = hn::IfThenElse(has_bit(1), even, odd);
  return only_where(is_covered, hn::IfThenElse(has_bit(2), hn::Neg(result), result));
}

HWY_INLINE Vector softplus(Vector x) {
  const Vector power = exp_minus(hn::Neg(hn::Abs(x)), 0);
  const Vector sum = power + splat(1);
  const Vector lost = power - (sum - splat(1));
  return hn::IfThenElseZero(x > splat(0), x) + (logarithm(sum) + lost / sum);
}

HWY_INLINE Vector mish(Vector x) {
  const Vector power = exp_minus(x, 0);
  const Vector numerator = power * (power + splat(2));
  // Above 20, the factor rounds to 1.
  return hn::IfThenElse(x > splat(20), x, x * numerator / (numerator + splat(2)));
}

}  // namespace

void evaluate_vectors(const Function& function, const float* in, float* out, size_t count) {
  const auto loop = [&](const auto& fast) KERF_LAMBDA {
    for_vectors(count, [&](size_t i, size_t lanes) KERF_LAMBDA {
      const Vector x = first_lanes(load(in + i, lanes), lanes, 0.5F);
      const Vector y = fast(x);
      store(y, out + i, lanes);
      if (HWY_LIKELY(hn::AllFalse(Floats(), hn::IsNaN(y)))) return;
      HWY_ALIGN float arguments[kLanes];
      store(x, arguments);
      for (size_t lane = 0; lane < lanes; ++lane) {
        if (std::isnan(out[i + lane]))
          out[i + lane] = static_cast<float>(evaluate(function, arguments[lane]));
      }
    });
  };
  const Vector slope = splat(function.slope);
  const Vector depth = splat(static_cast<float>(function.depth));
  const Vector width = splat(function.width);
  switch (function.kind) {
    using enum Function::Kind;
    case Negate: loop([](Vector x) KERF_LAMBDA { return hn::Neg(x); }); break;
    case Absolute: loop([](Vector x) KERF_LAMBDA { return hn::Abs(x); }); break;
    case Reciprocal: loop([](Vector x) KERF_LAMBDA { return splat(1) / x; }); break;
    case Floor: loop([](Vector x) KERF_LAMBDA { return hn::Floor(x); }); break;
    case Ceiling: loop([](Vector x) KERF_LAMBDA { return hn::Ceil(x); }); break;
    case Round: loop([](Vector x) KERF_LAMBDA { return hn::Round(x); }); break;
    case Logarithm: loop([](Vector x) KERF_LAMBDA { return logarithm(x); }); break;
    case Sine: loop([](Vector x) KERF_LAMBDA { return sine(x, 0); }); break;
    case Cosine: loop([](Vector x) KERF_LAMBDA { return sine(x, 1); }); break;
    case Softplus: loop([](Vector x) KERF_LAMBDA { return softplus(x); }); break;
    case Mish: loop([](Vector x) KERF_LAMBDA { return mish(x); }); break;
    case ExponentialUnit:
      loop([&](Vector x) KERF_LAMBDA {
        return hn::IfThenElse(x > splat(0), slope * x, depth * exp_minus(x / width, 1));
      });
      break;
  }
}

}  // namespace kerf::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kerf::kernels {

HWY_EXPORT(evaluate_vectors);

void evaluate(const Function& function, const float* in, float* out, size_t count) {
  HWY_DYNAMIC_DISPATCH(evaluate_vectors)(function, in, out, count);
}

double evaluate(const Function& function, double x) {
  const auto softplus = [x] { return (x > 0 ? x : 0) + std::log1p(std::exp(-std::fabs(x))); };
  switch (function.kind) {
    using enum Function::Kind;
    case Negate: return -x;
    case Absolute: return std::fabs(x);
    case Reciprocal: return 1 / x;
    case Floor: return std::floor(x);
    case Ceiling: return std::ceil(x);
    case Round: return std::nearbyint(x);
    case Logarithm: return std::log(x);
    case Sine: return std::sin(x);
    case Cosine: return std::cos(x);
    case Softplus: return softplus();
    case Mish: return x * std::tanh(softplus());
    case ExponentialUnit:
      return x > 0 ? function.slope * x : function.depth * std::expm1(x / function.width);
  }
  return x;
}

}  // namespace kerf::kernels
#endif

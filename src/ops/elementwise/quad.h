#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <numbers>

#include "ops/operator.h"

/// Arithmetic on four floats, in the vectors that every 64-bit processor has. It serves operators
/// too rare for a kernel per instruction set, and spares the branches that random signs defeat.
///
/// A function here covers the common arguments, to within a few units in the last place, and gives
/// NaN for the others. kernel() then asks the standard library.
namespace kerf::ops::quad {

using Floats = float __attribute__((vector_size(16)));
using Integers = int32_t __attribute__((vector_size(16)));
using Bits = uint32_t __attribute__((vector_size(16)));
using Doubles = double __attribute__((vector_size(32)));

/// ln 2 in two parts, the first so short that its product with an exponent is exact.
inline constexpr float kLn2High = 355.0F / 512;
inline constexpr auto kLn2Low = static_cast<float>(std::numbers::ln2 - kLn2High);

inline Floats splat(float x) { return Floats{x, x, x, x}; }

inline Floats abs(Floats x) { return std::bit_cast<Floats>(std::bit_cast<Bits>(x) & 0x7FFFFFFFU); }

inline Floats only_where(Integers is_covered, Floats x) { return is_covered ? x : splat(NAN); }

/// The coefficients start with that of the highest power.
template <typename... Rest>
Floats polynomial(Floats x, float first, Rest... rest) {
  Floats sum = splat(first);
  ((sum = sum * x + rest), ...);
  return sum;
}

/// The nearest whole numbers, for magnitudes below 2^22.
struct Rounded {
  explicit Rounded(Floats x) {
    constexpr float kShift = 0x1.8p23F;  // Adding it pushes the fraction out of the significand.
    const Floats shifted = x + kShift;
    value = shifted - kShift;
    bits = std::bit_cast<Bits>(shifted) - std::bit_cast<uint32_t>(kShift);
  }

  Floats value;
  /// The same in two's complement.
  Bits bits;
};

/// e^x - `offset`, without cancellation if that is 1.
inline Floats exp_minus(Floats x, float offset) {
  const Rounded n(x * std::numbers::log2e_v<float>);
  const Floats r = x - n.value * kLn2High - n.value * kLn2Low;
  const Floats excess =
      r * polynomial(r, 1.0F / 5040, 1.0F / 720, 1.0F / 120, 1.0F / 24, 1.0F / 6, 0.5F, 1.0F);
  const auto scale = std::bit_cast<Floats>((n.bits + 127) << 23);
  return only_where(abs(x) < 64, scale * excess + (scale - offset));
}

inline Floats log(Floats x) {
  // x = 2^n * (1 + f), where 1 + f is within a factor of sqrt(2) of 1.
  const auto bits = std::bit_cast<Bits>(x);
  const Bits exponent =
      (bits - std::bit_cast<uint32_t>(std::numbers::sqrt2_v<float> / 2)) & 0xFF800000U;
  const Floats n = __builtin_convertvector(std::bit_cast<Integers>(exponent) >> 23, Floats);
  const Floats f = std::bit_cast<Floats>(bits - exponent) - 1;
  // ln(1 + f) = 2 atanh(s), and the first term of that series is 2s = f - sf.
  const Floats s = f / (f + 2);
  const Floats tail = polynomial(s * s, 2.0F / 9, 2.0F / 7, 2.0F / 5, 2.0F / 3, 0.0F);
  return only_where((x >= 0x1p-126F) & (x < INFINITY),
                    n * kLn2High + (f - (s * (f - tail) - n * kLn2Low)));
}

/// sin(x + quarter_turns * pi / 2).
inline Floats sine(Floats x, uint32_t quarter_turns) {
  // The first part of pi / 2 has 33 bits, so that its product with n is exact.
  constexpr double kHigh = 0x1.921FB544p0;
  constexpr double kLow = 6.077100506506192e-11;
  const Rounded n(x * (2 * std::numbers::inv_pi_v<float>));
  const Doubles turns = __builtin_convertvector(n.value, Doubles);
  const Floats r = __builtin_convertvector(
      __builtin_convertvector(x, Doubles) - turns * kHigh - turns * kLow, Floats);
  const Floats square = r * r;
  const Floats odd =
      r * polynomial(square, 1.0F / 362880, -1.0F / 5040, 1.0F / 120, -1.0F / 6, 1.0F);
  const Floats even =
      polynomial(square, -1.0F / 3628800, 1.0F / 40320, -1.0F / 720, 1.0F / 24, -0.5F, 1.0F);
  const Bits quadrant = n.bits + quarter_turns;
  const Floats result = (quadrant & 1) == 0 ? odd : even;
  return only_where(abs(x) < 0x1p18F, (quadrant & 2) == 0 ? result : -result);
}

inline Floats softplus(Floats x) {
  const Floats power = exp_minus(-abs(x), 0);
  const Floats sum = power + 1;
  const Floats lost = power - (sum - 1);
  return (x > 0 ? x : Floats{}) + (log(sum) + lost / sum);
}

/// Maps the first input with `fast`, and with `exact` those elements for which that gives NaN.
template <typename Fast, typename Exact>
Kernel kernel(const Preparation& preparation, Fast fast, Exact exact) {
  const auto map = [=](const float* in, float* out, size_t lanes) __attribute__((always_inline)) {
    Floats x = splat(1);
    std::memcpy(&x, in, lanes * sizeof(float));
    const Floats y = fast(x);
    std::memcpy(out, &y, lanes * sizeof(float));
    if (!std::isunordered(y[0], y[1]) && !std::isunordered(y[2], y[3])) return;
    for (size_t i = 0; i < lanes; ++i) {
      if (std::isnan(out[i])) out[i] = exact(x[i]);
    }
  };
  return [map, count = preparation.count(0)](const Buffers& buffers) {
    buffers.team().for_ranges(count, 4, [&](size_t begin, size_t end) {
      const auto* in = buffers.in<float>(0);
      auto* out = buffers.out<float>();
      for (; begin + 4 <= end; begin += 4) map(in + begin, out + begin, 4);
      if (begin < end) map(in + begin, out + begin, end - begin);
    });
  };
}

}  // namespace kerf::ops::quad

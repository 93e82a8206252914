// Ways to apply three taps along one axis in few multiplications. Highway includes this once per
// instruction set.
//
// As in Toom and Cook's multiplication, a scheme evaluates the inputs and the taps as polynomials
// at a few points, and interpolates four outputs from the products. Lagrange's denominators are
// left to the outputs, which are fewest.
#if defined(KERF_WINOGRAD_SCHEMES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KERF_WINOGRAD_SCHEMES_INL_H
#undef KERF_WINOGRAD_SCHEMES_INL_H
#else
#define KERF_WINOGRAD_SCHEMES_INL_H
#endif

#include <array>

#include "kernels/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kerf::kernels::HWY_NAMESPACE {

/// base + factor * x.
HWY_INLINE Vector plus(Vector base, float factor, Vector x) {
  return hn::MulAdd(splat(factor), x, base);
}

/// F(4, 3): six products in place of twelve, at 0, a, -a, b, -b and infinity.
struct DenseScheme {
  /// The inputs, and the products.
  static constexpr size_t kSide = 6;
  /// For each product, the tap that is its factor as it is, or -1.
  static constexpr std::array<int, kSide> kPlainTaps = {0, -1, -1, -1, -1, 2};

  /// These points round to about a third of the error that 1 and 2 give.
  static constexpr float kA = 0.625F;
  static constexpr float kB = 1.5F;
  static constexpr float kAA = kA * kA;
  static constexpr float kBB = kB * kB;
  /// Tap t is stored times this to the power of t, so that taps() needs only sums for a and -a.
  static constexpr float kTapScale = kA;

  static HWY_INLINE void inputs(const Vector* d, Vector* v) {
    const Vector even_a = plus(d[4], -kBB, d[2]);
    const Vector odd_a = plus(d[3], -kBB, d[1]);
    const Vector even_b = plus(d[4], -kAA, d[2]);
    const Vector odd_b = plus(d[3], -kAA, d[1]);
    v[0] = plus(even_a, -kAA, plus(d[2], -kBB, d[0]));
    v[1] = plus(even_a, kA, odd_a);
    v[2] = plus(even_a, -kA, odd_a);
    v[3] = plus(even_b, kB, odd_b);
    v[4] = plus(even_b, -kB, odd_b);
    v[5] = plus(plus(d[5], -kBB, d[3]), -kAA, odd_a);
  }

  /// Calls `use(product, factor)` for each product, in an order that keeps few values alive.
  template <typename Use>
  static HWY_INLINE void taps(Vector g0, Vector g1, Vector g2, const Use& use) {
    use(0, g0);
    use(5, g2);
    const Vector even_a = g0 + g2;
    const Vector even_b = plus(g0, kBB / kAA, g2);
    if constexpr (kRegisters > 16) {
      use(1, even_a + g1);
      use(2, even_a - g1);
      use(3, hn::MulAdd(splat(kB / kA), g1, even_b));
      use(4, hn::NegMulAdd(splat(kB / kA), g1, even_b));
    } else {
      // Four registers are left beside the sums, and loads are the limit. Taking each difference
      // from the sum before it frees the register that keeps g1.
      const auto use_both = [&](size_t product, Vector even, Vector odd) KERF_LAMBDA {
        const Vector sum = even + odd;
        use(product, sum);
        use(product + 1, sum - (odd + odd));
      };
      use_both(1, even_a, g1);
      use_both(3, even_b, g1 * splat(kB / kA));
    }
  }

  static HWY_INLINE void outputs(const Vector* m, Vector* y) {
    constexpr float kWeightA = 1 / (2 * kAA * (kAA - kBB));
    constexpr float kWeightB = 1 / (2 * kBB * (kBB - kAA));
    const Vector even_a = m[1] + m[2];
    const Vector odd_a = m[1] - m[2];
    const Vector even_b = m[3] + m[4];
    const Vector odd_b = m[3] - m[4];
    y[0] = plus(plus(m[0] * splat(1 / (kAA * kBB)), kWeightA, even_a), kWeightB, even_b);
    y[1] = plus(odd_a * splat(kWeightA * kA), kWeightB * kB, odd_b);
    y[2] = plus(even_a * splat(kWeightA * kAA), kWeightB * kBB, even_b);
    y[3] =
        plus(plus(m[5] * splat(1 / kAA), kWeightA * kAA * kA, odd_a), kWeightB * kBB * kB, odd_b);
  }
};

/// For a stride of 2: nine products in place of twelve. The outer taps see only the even inputs,
/// which is F(4, 2) at 0, 1, -1, 1/2 and infinity. The middle tap multiplies the odd ones.
struct StridedScheme {
  static constexpr size_t kSide = 9;
  static constexpr std::array<int, kSide> kPlainTaps = {0, -1, -1, -1, 2, 1, 1, 1, 1};
  static constexpr float kTapScale = 1;

  static HWY_INLINE void inputs(const Vector* d, Vector* v) {
    const Vector first = plus(d[4], -0.5F, d[2]);
    const Vector second = plus(d[6], -0.5F, d[4]);
    v[0] = second - plus(d[2], -0.5F, d[0]);
    v[1] = second + first;
    v[2] = second - first;
    v[3] = d[6] - d[2];
    v[4] = plus(d[8], -0.5F, d[6]) - first;
    KERF_UNROLL
    for (size_t i = 0; i < 4; ++i) v[5 + i] = d[2 * i + 1];
  }

  template <typename Use>
  static HWY_INLINE void taps(Vector g0, Vector g1, Vector g2, const Use& use) {
    KERF_UNROLL
    for (size_t i = 0; i < 4; ++i) use(5 + i, g1);
    use(0, g0);
    use(4, g2);
    use(1, g0 + g2);
    use(2, g0 - g2);
    use(3, plus(g0, 0.5F, g2));
  }

  static HWY_INLINE void outputs(const Vector* m, Vector* y) {
    const Vector even = plus(m[1], -1.0F / 3, m[2]);
    const Vector odd = plus(m[1], 1.0F / 3, m[2]);
    y[0] = plus(plus(even + m[5], 2, m[0]), -8.0F / 3, m[3]);
    y[1] = plus(odd + m[6], -4.0F / 3, m[3]);
    y[2] = plus(even + m[7], -2.0F / 3, m[3]);
    y[3] = plus(odd + (m[8] + m[4]), -1.0F / 3, m[3]);
  }
};

}  // namespace kerf::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

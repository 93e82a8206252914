#include "kernels/bfloat16_tile.h"

#include "base/system.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/bfloat16_tile.cc"
#include <hwy/foreach_target.h>

#include "kernels/float_tile-inl.h"

#undef KERF_IS_NEON
#define KERF_IS_NEON (HWY_ARCH_ARM_A64 && HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128)

HWY_BEFORE_NAMESPACE();
namespace kerf::kernels::HWY_NAMESPACE {

using Bits = hn::Rebind<uint32_t, Floats>;
using Halves = hn::Rebind<uint16_t, Floats>;

#ifdef KERF_WITHOUT_BFLOAT16
constexpr bool kHasInstructions = false;
#else
constexpr bool kHasInstructions = HWY_TARGET == HWY_AVX3 || KERF_IS_NEON;
#endif

bool has_pair_products() { return kHasInstructions && has_bfloat16_dot_product(); }

// Highway lacks these instructions, and a function with a target of its own could not be inlined
// into the tiles, so they are spelled out.
#if HWY_TARGET == HWY_AVX3

HWY_INLINE hn::Vec<Halves> rounded(Vector values) {
  hn::Vec<Halves> halves;
  asm("vcvtneps2bf16 %1, %0" : "=v"(halves.raw) : "v"(values.raw));
  return halves;
}

HWY_INLINE void add_pair_products(Vector row, Vector weights, Vector& sum) {
  asm("vdpbf16ps %2, %1, %0" : "+v"(sum.raw) : "v"(row.raw), "v"(weights.raw));
}

#elif KERF_IS_NEON

HWY_INLINE hn::Vec<Halves> rounded(Vector values) {
  hn::Vec<Halves> halves;
  asm(".arch armv8.2-a+bf16\n\tbfcvtn %0.4h, %1.4s" : "=w"(halves.raw) : "w"(values.raw));
  return halves;
}

HWY_INLINE void add_pair_products(Vector row, Vector weights, Vector& sum) {
  asm(".arch armv8.2-a+bf16\n\tbfdot %0.4s, %1.8h, %2.8h"
      : "+w"(sum.raw)
      : "w"(row.raw), "w"(weights.raw));
}

#else

HWY_INLINE hn::Vec<Halves> rounded(Vector values) {
  const auto bits = hn::BitCast(Bits(), values);
  const auto is_odd = hn::And(hn::ShiftRight<16>(bits), hn::Set(Bits(), 1));
  const auto nearest = hn::ShiftRight<16>(bits + is_odd + hn::Set(Bits(), 0x7FFF));
  const auto is_nan = hn::RebindMask(Bits(), hn::IsNaN(values));
  const auto halves = hn::IfThenElse(is_nan, hn::Set(Bits(), 0x7FC0), nearest);
  return hn::DemoteTo(Halves(), hn::BitCast(hn::Rebind<int32_t, Floats>(), halves));
}

HWY_INLINE void add_pair_products(Vector row, Vector weights, Vector& sum) {
  const auto first = [](Vector pairs) KERF_LAMBDA {
    return hn::BitCast(Floats(), hn::ShiftLeft<16>(hn::BitCast(Bits(), pairs)));
  };
  const auto second = [](Vector pairs) KERF_LAMBDA {
    return hn::And(pairs, hn::BitCast(Floats(), hn::Set(Bits(), 0xFFFF0000)));
  };
  sum = hn::MulAdd(first(row), first(weights), hn::MulAdd(second(row), second(weights), sum));
}

#endif

void round_row(const float* const* runs, size_t taps, size_t offset, size_t run, uint16_t* out) {
  for (size_t tap = 0; tap < taps; ++tap, out += run) {
    const float* const in = runs[tap] + offset;
    for_vectors(run, [&](size_t at, size_t lanes) KERF_LAMBDA {
      hn::StoreU(rounded(load(in + at, lanes)), Halves(), out + at);
    });
  }
  *out = 0;
}

void pair_two_lines(const float* first, const float* second, size_t width, float* pairs) {
  for (size_t at = 0; at < width; at += kLanes) {
    const auto low = hn::PromoteTo(Bits(), rounded(load(first + at)));
    const auto high = hn::PromoteTo(Bits(), rounded(second ? load(second + at) : splat(0)));
    store(hn::BitCast(Floats(), hn::Or(low, hn::ShiftLeft<16>(high))), pairs + at);
  }
}

struct PairTiles {
  static constexpr bool kIsUsual = false;

  static HWY_INLINE void add_products(Vector row, Vector weights, Vector& sum) {
    add_pair_products(row, weights, sum);
  }

  template <size_t kRows, size_t kVectors>
  static HWY_INLINE void multiply(const PanelProduct& product, size_t begin, size_t end,
                                  Prefetch prefetch) {
    multiply_rows<PairTiles, kHasInstructions ? kRows : 1, kVectors>(product, begin, end, prefetch);
  }
};

void multiply_pair_tiles(const PanelProduct& product) {
  multiply_in_tiles<PairTiles>(product, product.run);
}

}  // namespace kerf::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kerf::kernels {

HWY_EXPORT(has_pair_products);
HWY_EXPORT(round_row);
HWY_EXPORT(pair_two_lines);
HWY_EXPORT(multiply_pair_tiles);

bool has_bfloat16_products() { return HWY_DYNAMIC_DISPATCH(has_pair_products)(); }

void round_runs(const float* const* runs, size_t taps, size_t offset, size_t run, uint16_t* out) {
  HWY_DYNAMIC_DISPATCH(round_row)(runs, taps, offset, run, out);
}

void pair_lines(const float* first, const float* second, size_t width, float* pairs) {
  HWY_DYNAMIC_DISPATCH(pair_two_lines)(first, second, width, pairs);
}

void multiply_pair_panel(const PanelProduct& product) {
  HWY_DYNAMIC_DISPATCH(multiply_pair_tiles)(product);
}

}  // namespace kerf::kernels
#endif

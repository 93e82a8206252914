#include "kernels/gemm_tile.h"

#include <algorithm>
#include <cstdint>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/gemm_tile.cc"
#include <hwy/foreach_target.h>

#include "kernels/float_tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kerf::kernels::HWY_NAMESPACE {

VectorUnit describe_unit() {
  return {.lanes = kLanes,
          .panel_width = kTileVectors * kLanes,
          .instruction_set = kLanes == 16 ? "AVX-512" : hwy::TargetName(HWY_TARGET)};
}

struct FloatTiles {
  static constexpr bool kIsUsual = true;

  static HWY_INLINE void add_products(Vector row, Vector weights, Vector& sum) {
    sum = hn::MulAdd(row, weights, sum);
  }

  template <size_t kRows, size_t kVectors>
  static HWY_INLINE void multiply(const PanelProduct& product, size_t begin, size_t end,
                                  Prefetch prefetch) {
    multiply_rows<FloatTiles, kRows, kVectors>(product, begin, end, prefetch);
  }
};

void multiply_tiles(const PanelProduct& product) {
  multiply_in_tiles<FloatTiles>(product, product.taps * product.run);
}

}  // namespace kerf::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kerf::kernels {

HWY_EXPORT(describe_unit);
HWY_EXPORT(multiply_tiles);

VectorUnit vector_unit() { return HWY_DYNAMIC_DISPATCH(describe_unit)(); }

void multiply_panel(const PanelProduct& product) { HWY_DYNAMIC_DISPATCH(multiply_tiles)(product); }

}  // namespace kerf::kernels
#endif

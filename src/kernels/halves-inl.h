// Loads of float16 and bfloat16. Highway includes this once per instruction set.
#if defined(KERF_HALVES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KERF_HALVES_INL_H
#undef KERF_HALVES_INL_H
#else
#define KERF_HALVES_INL_H
#endif

#include <cstdint>

#include "kernels/vectors-inl.h"
#include "tensor/narrow_floats.h"

HWY_BEFORE_NAMESPACE();
namespace kerf::kernels::HWY_NAMESPACE {

struct Float16Loader {
  static HWY_INLINE Vector load(const uint16_t* from) {
#if HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128
    // Highway's portable conversion has no infinities and no NaN.
    float lanes[kLanes];
    decode_floats(ElementType::Float16, from, lanes, kLanes);
    return hn::LoadU(Floats(), lanes);
#else
    const auto bits = hn::LoadU(hn::Rebind<uint16_t, Floats>(), from);
    return hn::PromoteTo(Floats(), hn::BitCast(hn::Rebind<hwy::float16_t, Floats>(), bits));
#endif
  }
};

struct BFloat16Loader {
  static HWY_INLINE Vector load(const uint16_t* from) {
    const auto bits = hn::LoadU(hn::Rebind<uint16_t, Floats>(), from);
    return hn::BitCast(Floats(),
                       hn::ShiftLeft<16>(hn::PromoteTo(hn::Rebind<uint32_t, Floats>(), bits)));
  }
};

/// Calls `visit` with the loader of a type.
template <typename Visitor>
HWY_INLINE void with_loader(ElementType type, const Visitor& visit) {
  if (type == ElementType::Float16) {
    visit(Float16Loader());
  } else {
    visit(BFloat16Loader());
  }
}

}  // namespace kerf::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

// Loads and stores of whole and partial vectors. Highway includes this once per instruction set.
#if defined(KERF_VECTORS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KERF_VECTORS_INL_H
#undef KERF_VECTORS_INL_H
#else
#define KERF_VECTORS_INL_H
#endif

#include <hwy/highway.h>

#include <cstddef>
#include <cstring>

#undef KERF_UNROLL
/// Unrolls a loop completely, so that an array of vectors that it indexes lives in registers.
#define KERF_UNROLL _Pragma("GCC unroll 32")

HWY_BEFORE_NAMESPACE();
namespace kerf::kernels::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::ScalableTag<float>;
using Vector = hn::Vec<Floats>;

/// Only instruction sets of fixed width are compiled.
inline constexpr size_t kLanes = hn::MaxLanes(Floats());
/// AVX-512 and 64-bit Arm have 32 vector registers, and the others 16.
inline constexpr size_t kRegisters = kLanes == 16 || HWY_ARCH_ARM_A64 ? 32 : 16;

HWY_INLINE Vector splat(float value) { return hn::Set(Floats(), value); }

HWY_INLINE Vector load(const float* from) { return hn::LoadU(Floats(), from); }

HWY_INLINE void store(Vector values, float* to) { hn::StoreU(values, Floats(), to); }

/// Loads the first `count` lanes, and zeroes the others without touching their memory. Under
/// a sanitizer it copies them, which that can check, and which compiles far sooner.
HWY_INLINE Vector load(const float* from, size_t count) {
  if (count == kLanes) return load(from);
#if HWY_IS_ASAN || HWY_IS_TSAN
  HWY_ALIGN float lanes[kLanes] = {};
  std::memcpy(lanes, from, count * sizeof(float));
  return load(lanes);
#elif HWY_MEM_OPS_MIGHT_FAULT
  HWY_ALIGN float lanes[kLanes] = {};
  for (size_t i = 0; i < kLanes; ++i) lanes[i] = i < count ? from[i] : 0.0F;
  return load(lanes);
#else
  return hn::MaskedLoad(hn::FirstN(Floats(), count), Floats(), from);
#endif
}

HWY_INLINE void store(Vector values, float* to, size_t count) {
  if (count == kLanes) {
    store(values, to);
    return;
  }
#if HWY_IS_ASAN || HWY_IS_TSAN
  HWY_ALIGN float lanes[kLanes];
  store(values, lanes);
  std::memcpy(to, lanes, count * sizeof(float));
#elif HWY_MEM_OPS_MIGHT_FAULT
  HWY_ALIGN float lanes[kLanes];
  store(values, lanes);
  for (size_t i = 0; i < kLanes; ++i) {
    if (i < count) to[i] = lanes[i];
  }
#else
  hn::BlendedStore(values, hn::FirstN(Floats(), count), Floats(), to);
#endif
}

#undef KERF_LAMBDA
/// Marks a lambda that works on vectors, and must become part of its caller's loop.
#define KERF_LAMBDA HWY_ATTR __attribute__((always_inline))

/// Calls `visit(offset, lanes)` for the vectors that cover `count` floats. Only the last is
/// partial.
template <typename Visitor>
HWY_INLINE void for_vectors(size_t count, const Visitor& visit) {
  size_t offset = 0;
  for (; offset + kLanes <= count; offset += kLanes) visit(offset, kLanes);
  if (offset < count) visit(offset, count - offset);
}

/// Hides what an integer or a pointer holds. In an unrolled loop, the compiler would otherwise
/// compute each of its values ahead, and keep them on the stack.
template <typename Scalar>
HWY_INLINE void keep_in_register(Scalar& value) {
  asm volatile("" : "+r"(value));
}

/// `values` in the first `count` lanes, and `filler` in the others.
HWY_INLINE Vector first_lanes(Vector values, size_t count, float filler) {
  return count == kLanes ? values
                         : hn::IfThenElse(hn::FirstN(Floats(), count), values, splat(filler));
}

HWY_INLINE float sum_of_lanes(Vector values) {
  return hn::GetLane(hn::SumOfLanes(Floats(), values));
}

}  // namespace kerf::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

// The activations that kernels apply to their registers. Highway includes this once per
// instruction set.
#if defined(KERF_EPILOGUE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KERF_EPILOGUE_INL_H
#undef KERF_EPILOGUE_INL_H
#else
#define KERF_EPILOGUE_INL_H
#endif

#include "kernels/activation.h"
#include "kernels/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kerf::kernels::HWY_NAMESPACE {

/// Whether activate_sums() has the function. It has those that follow short sums in practice; the
/// others would be compiled into every shape of tile, and are left to finish_rows().
HWY_INLINE bool fits_registers(const Activation& activation) {
  using Kind = Activation::Kind;
  return activation.kind == Kind::None || activation.kind == Kind::Clamp ||
         activation.kind == Kind::HardSwish || activation.kind == Kind::Swish;
}

/// Does nothing unless fits_registers().
template <size_t kCount>
HWY_INLINE void activate_sums(const Activation& activation, Vector (&sums)[kCount]) {
  const Vector alpha = splat(activation.alpha);
  const Vector beta = splat(activation.beta);
  if (activation.kind == Activation::Kind::Clamp) {
    KERF_UNROLL
    for (Vector& sum : sums) sum = clamp(sum, alpha, beta);
  } else if (activation.kind == Activation::Kind::HardSwish) {
    KERF_UNROLL
    for (Vector& sum : sums) sum = sum * hard_sigmoid(sum, alpha, beta);
  } else if (activation.kind == Activation::Kind::Swish) {
    KERF_UNROLL
    for (Vector& sum : sums) sum = swish(sum, alpha);
  }
}

}  // namespace kerf::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

#include "kernels/activation.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/activation.cc"
#include <hwy/foreach_target.h>

#include "kernels/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kerf::kernels::HWY_NAMESPACE {

/// Calls `loop` with the activation as a function of a vector, so that the choice is made once.
template <typename Loop>
HWY_INLINE void with_function(const Activation& activation, const Loop& loop) {
  using Kind = Activation::Kind;
  const Vector alpha = splat(activation.alpha);
  const Vector beta = splat(activation.beta);

  switch (activation.kind) {
    case Kind::None: loop([](Vector x) KERF_LAMBDA { return x; }); break;
    case Kind::Clamp: loop([=](Vector x) KERF_LAMBDA { return clamp(x, alpha, beta); }); break;
    case Kind::LeakyRelu:
      loop([=](Vector x) KERF_LAMBDA { return hn::IfThenElse(x < splat(0), x * alpha, x); });
      break;
    case Kind::HardSigmoid:
      loop([=](Vector x) KERF_LAMBDA { return hard_sigmoid(x, alpha, beta); });
      break;
    case Kind::HardSwish:
      loop([=](Vector x) KERF_LAMBDA { return x * hard_sigmoid(x, alpha, beta); });
      break;
    case Kind::Sigmoid:
      loop([](Vector x) KERF_LAMBDA { return times_sigmoid(splat(1), x); });
      break;
    case Kind::Swish: loop([=](Vector x) KERF_LAMBDA { return swish(x, alpha); }); break;
    case Kind::Tanh: loop([](Vector x) KERF_LAMBDA { return tanh(x); }); break;
    case Kind::Gelu: loop([](Vector x) KERF_LAMBDA { return gelu(x); }); break;
    case Kind::GeluTanh: loop([](Vector x) KERF_LAMBDA { return gelu_tanh(x); }); break;
    case Kind::Exp: loop([](Vector x) KERF_LAMBDA { return exp(x); }); break;
    case Kind::Erf: loop([](Vector x) KERF_LAMBDA { return erf(x); }); break;
    case Kind::Sqrt: loop([](Vector x) KERF_LAMBDA { return hn::Sqrt(x); }); break;
  }
}

/// Reads `in` and writes `out`, which have the same stride.
void activate_rows(const Epilogue& epilogue, const float* in, float* out, size_t stride,
                   size_t rows, size_t columns) {
  const float* const residual = epilogue.residual;
  const size_t residual_stride = epilogue.residual_stride;
  const bool adds_before = residual && !epilogue.residual_follows_activation;
  const bool adds_after = residual && epilogue.residual_follows_activation;
  with_function(epilogue.activation, [=](const auto& function) KERF_LAMBDA {
    for (size_t row = 0; row < rows; ++row) {
      for_vectors(columns, [&](size_t column, size_t lanes) KERF_LAMBDA {
        Vector x = load(in + row * stride + column, lanes);
        if (adds_before) x = x + load(residual + row * residual_stride + column, lanes);
        x = function(x);
        if (adds_after) x = x + load(residual + row * residual_stride + column, lanes);
        store(x, out + row * stride + column, lanes);
      });
    }
  });
}

}  // namespace kerf::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kerf::kernels {

HWY_EXPORT(activate_rows);

void activate(const Activation& activation, const float* in, float* out, size_t count) {
  HWY_DYNAMIC_DISPATCH(activate_rows)(Epilogue{.activation = activation}, in, out, count, 1, count);
}

void finish_rows(const Epilogue& epilogue, float* out, size_t stride, size_t rows, size_t columns) {
  if (!epilogue.residual && epilogue.activation.kind == Activation::Kind::None) return;
  if (stride == columns && (!epilogue.residual || epilogue.residual_stride == columns)) {
    columns *= rows;
    rows = 1;
  }
  HWY_DYNAMIC_DISPATCH(activate_rows)(epilogue, out, out, stride, rows, columns);
}

}  // namespace kerf::kernels
#endif

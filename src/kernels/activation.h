#pragma once

#include <cstddef>

namespace kerf::kernels {

/// A function of one float that has a vector implementation. All of them pass NaN through.
struct Activation {
  enum class Kind {
    None,
    Clamp,        ///< To between alpha and beta.
    LeakyRelu,    ///< alpha * x below zero.
    HardSigmoid,  ///< alpha * x + beta, clamped to between 0 and 1.
    HardSwish,    ///< x * HardSigmoid(x).
    Sigmoid,
    Swish,  ///< x * Sigmoid(alpha * x).
    Tanh,
    Gelu,
    GeluTanh,  ///< The approximation of GELU by tanh.
    Exp,
    Erf,
    Sqrt,
  };

  Kind kind = Kind::None;
  float alpha = 0;
  float beta = 0;
};

/// Applies the activation to `count` floats. `out` may be `in`.
void activate(const Activation& activation, const float* in, float* out, size_t count);

/// What a layer does to its sums before anything else sees them: out = f(sum + bias + residual),
/// or f(sum + bias) + residual.
struct Epilogue {
  /// One per column, or null.
  const float* bias = nullptr;
  /// Shaped like the output, or null.
  const float* residual = nullptr;
  size_t residual_stride = 0;
  bool residual_follows_activation = false;
  Activation activation = {};

  /// The epilogue of the part of the output that starts here.
  Epilogue at(size_t row, size_t column) const {
    Epilogue part = *this;
    if (bias) part.bias += column;
    if (residual) part.residual += row * residual_stride + column;
    return part;
  }
};

/// Applies all of an epilogue but its bias, in place. Meant for rows that are still in the cache.
void finish_rows(const Epilogue& epilogue, float* out, size_t stride, size_t rows, size_t columns);

}  // namespace kerf::kernels

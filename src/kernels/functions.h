#pragma once

#include <cstddef>

namespace kerf::kernels {

/// A function of one float that has a vector implementation, but no place in an epilogue.
struct Function {
  enum class Kind {
    Negate,
    Absolute,
    Reciprocal,
    Floor,
    Ceiling,
    Round,  ///< Halves go to the even neighbour.
    Logarithm,
    Sine,
    Cosine,
    Softplus,
    Mish,
    ExponentialUnit,  ///< slope * x above zero, and else depth * (e^(x / width) - 1).
  };

  Kind kind;
  float slope = 1;
  double depth = 1;
  float width = 1;
};

/// Applies the function to `count` floats, to within a few units in the last place. `out` may be
/// `in`.
void evaluate(const Function& function, const float* in, float* out, size_t count);

/// The same for one number, by the standard library.
double evaluate(const Function& function, double x);

}  // namespace kerf::kernels

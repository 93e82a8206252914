#pragma once

#include <vector>

#include "ops/operator.h"

namespace kerf::ops {

enum class Reduction {
  Sum,
  Mean,
  Product,
  Minimum,
  Maximum,
  SumOfMagnitudes,
  SumOfSquares,
  Norm,
  LogOfSum,
  LogOfSumOfExponentials,
};

/// The kernel of a common reduction of float32 over neighbouring axes, or null for any other.
/// `order` is that of a norm.
Kernel vector_reduction(Preparation& preparation, Reduction reduction, int64_t order,
                        const std::vector<bool>& reduced);

}  // namespace kerf::ops

#pragma once

#include "ops/operator.h"

namespace kerf::ops {

/// A small int64 tensor whose elements follow from the shapes of others.
struct SizeFormula {
  Shape shape;
  Dims elements;
  /// Variable i of the elements is the size of input i along `axes[i]`.
  Dims variables = {};
  std::vector<size_t> axes = {};
};

/// The operator that evaluates a formula while a run is planned. It never needs a kernel.
OperatorPtr size_operator(SizeFormula formula);

}  // namespace kerf::ops

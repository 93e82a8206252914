#pragma once

#include <vector>

#include "ops/operator.h"

namespace kerf::ops {

/// The base of operators that transpose their input, perhaps after splitting its axes.
class PermutingOperator : public Operator {
 public:
  /// The output's elements are those of the input, seen as `shape`, with its axes in this `order`.
  struct Permutation {
    Shape shape;
    Shape order;
  };

  PermutingOperator() : Operator({.unaligned = {0}, .strided = {0}}) {}

  virtual Permutation permutation(const Shape& input) const = 0;

  bool is_view(const Operands& inputs) const final;
  Kernel prepare(Preparation& preparation) const final;
};

/// The operator that applies permuting operators and reshaping ones in turn, but moves the data
/// only once if strides can express them all. Its inputs are the data, and then the second input of
/// each of up to 15 moves.
OperatorPtr relayout_operator(std::vector<OperatorPtr> moves);

}  // namespace kerf::ops

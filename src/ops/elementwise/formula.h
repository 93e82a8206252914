#pragma once

#include <optional>

#include "kernels/formula.h"
#include "ops/operator.h"

namespace kerf::ops {

/// The operator that computes a formula of its float32 inputs, which it broadcasts. Their rows
/// may lie apart.
OperatorPtr formula_operator(kernels::Formula formula);

/// What an operator computes from these inputs, if all are float32 and a formula can say it.
std::optional<kernels::Formula> formula_of(const Operator& op, const Operands& inputs);

}  // namespace kerf::ops

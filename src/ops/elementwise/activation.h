#pragma once

#include "ops/operator.h"

namespace kerf::ops {

/// The operator that applies an activation to its one input.
OperatorPtr activation_operator(const kernels::Activation& activation);

}  // namespace kerf::ops

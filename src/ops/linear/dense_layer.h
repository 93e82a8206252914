#pragma once

#include "ops/linear/fusable.h"

namespace kerf::ops {

/// A fusable float32 layer that multiplies the last axis of its data by a matrix.
OperatorPtr dense_layer(bool weights_are_transposed, const Fusion& fusion = {});

}  // namespace kerf::ops

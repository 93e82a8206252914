#pragma once

#include "ops/operator.h"

namespace kerf::ops {

/// A rotary position embedding in float32, from the data, the cosines and the sines. The three have
/// rows of one even length, as kernels::rotate_halves() takes them, and their other axes broadcast.
OperatorPtr fused_rotation();

}  // namespace kerf::ops

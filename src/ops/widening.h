#pragma once

#include "ops/operator.h"

namespace kerf {

bool has_narrow_floats(const Preparation& preparation);

/// Prepares the operator for float32, and wraps its kernel in conversions from and to float16 and
/// bfloat16. So no kernel is compiled for those types, and long sums do not overflow them.
Kernel prepare_widened(const Operator& op, Preparation& preparation);

}  // namespace kerf

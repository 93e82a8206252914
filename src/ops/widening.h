#pragma once

#include "ops/operator.h"

namespace kerf {

/// What holds for a float16 or bfloat16 tensor once it is float32. A constant becomes a recipe.
Facts widened(const Facts& narrow);

/// The float16 or bfloat16 weight that a float32 one is widened from, if that is large enough to be
/// worth keeping narrow. Else the weight itself, which may be null.
WeightPtr narrowest(const WeightPtr& weight);

bool has_narrow_floats(const Preparation& preparation);

/// Prepares the operator for float32, and wraps its kernel in conversions from and to float16 and
/// bfloat16. So no kernel is compiled for those types, and long sums do not overflow them.
Kernel prepare_widened(const Operator& op, Preparation& preparation);

}  // namespace kerf

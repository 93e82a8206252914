#pragma once

#include "graph/attributes.h"

namespace kerf::ops {

/// The value of a Constant node, whichever of its attributes gives it. Throws if none does.
WeightPtr constant_value(const Attributes& attributes);

}  // namespace kerf::ops

#pragma once

#include "graph/graph.h"
#include "ops/operands.h"

namespace kerf::ops {

/// For each position on an axis of a Pad's result, the position that it reads, or a negative number
/// where it has the constant. All its sizes must be known.
Shape pad_sources(const Node& node, const Operands& inputs, size_t axis);

}  // namespace kerf::ops

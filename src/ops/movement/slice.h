#pragma once

#include "graph/graph.h"
#include "ops/operands.h"

namespace kerf::ops {

/// What is taken from one axis.
struct SliceRange {
  Dim start;
  Dim count;
  int64_t step = 1;
};

/// What a Slice takes from each axis of its input.
std::vector<SliceRange> slice_ranges(const Node& node, const Operands& inputs);

}  // namespace kerf::ops

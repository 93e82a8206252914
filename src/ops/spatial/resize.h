#pragma once

#include "graph/graph.h"
#include "ops/operands.h"
#include "ops/spatial/resampling.h"

namespace kerf::ops {

struct AxisSamples {
  size_t axis;
  Samples samples;
};

/// How a Resize or an Upsample samples each axis that it changes, in a good order for resizing them
/// one by one. All its sizes must be known.
std::vector<AxisSamples> resize_samples(const Node& node, const Operands& inputs);

}  // namespace kerf::ops

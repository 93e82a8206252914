#pragma once

#include "passes/fp16/flow.h"

namespace kerf::fp16 {

/// The model in which the `halved` nodes compute in float16. A tensor is cast at most once, and a
/// weight is converted only when it is read. Subgraphs keep their inputs' and outputs' types, and
/// so does the model unless `halves_interface`.
ModelDefinition retype(const Flow& flow, const NodeSet& halved, bool halves_interface);

}  // namespace kerf::fp16

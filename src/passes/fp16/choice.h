#pragma once

#include "passes/fp16/flow.h"

namespace kerf::fp16 {

/// The nodes whose operators can compute in float16, but for arithmetic on shapes and indices, and
/// for what leads to scales and to integers.
NodeSet halvable_nodes(const Flow& flow);

/// Changes the choice of float16 nodes where it would only add Casts: constants and conversions
/// follow their readers, and a lone node follows its neighbours. Nodes in `kept` are never added.
NodeSet without_needless_casts(const Flow& flow, NodeSet halved, const NodeSet& kept);

}  // namespace kerf::fp16

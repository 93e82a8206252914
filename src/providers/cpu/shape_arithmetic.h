#pragma once

#include "graph/graph.h"

namespace kerf::cpu {

/// Replaces each chain of nodes that computes sizes by one formula over the earliest tensors that
/// have them. Planning then has far fewer nodes to visit, and no tensor is kept only for its shape,
/// which would stand in the way of fusion. The graph's facts must be inferred.
void collapse_shape_arithmetic(Graph& graph);

}  // namespace kerf::cpu

#pragma once

#include "graph/graph.h"

namespace kerf::cpu {

/// Makes layers of float16 and bfloat16 compute on float32, so that the rewrites and the kernels
/// for that type serve them. Their weights become recipes, of which a kernel may take the
/// narrow source.
///
/// A result goes to the next such layer as it is. It is rounded only where it leaves the graph, or
/// reaches a node that could tell the difference, such as a comparison. A Cast of the model's own
/// to a narrow type always rounds. Returns whether anything has changed; the facts must be
/// inferred.
bool widen_narrow_floats(Graph& graph);

}  // namespace kerf::cpu

#pragma once

#include "graph/graph.h"

namespace kerf {

/// Replaces each MatMul, Gemm and Conv whose weights are stored raw and take more than a few MiB
/// by several, on consecutive parts of those weights. Only one part need then be in memory at once.
/// The graph's facts must be seeded.
void divide_weights(Graph& graph);

}  // namespace kerf

#pragma once

#include "graph/graph.h"

namespace kerf::cpu {

/// Makes layers work on the codes of quantized tensors and weights, where the graph dequantizes
/// those for them. It must come before the layout is changed.
void lower_quantized(Graph& graph);

}  // namespace kerf::cpu

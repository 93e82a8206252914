#pragma once

#include "passes/model_pass.h"

namespace kerf {

/// A copy of an edited graph that obeys ONNX's rules for names: each capture is named as it is
/// outside, and nothing in a subgraph hides a name around it. What nothing defines or reads is left
/// out. A function's body gets Constant nodes in place of initializers.
Graph with_valid_scopes(const Graph& graph, const GraphPlace& place);

}  // namespace kerf

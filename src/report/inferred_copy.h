#pragma once

#include <string_view>

#include "graph/graph.h"

namespace kerf {

/// A copy of the graph, with all its nodes in their order, and with whatever facts can be inferred.
/// A faulty node does not stop that, so that broken models can be shown too.
Graph inferred_copy(const Graph& graph);

/// The same for a subgraph of a node whose operands have their facts.
Graph inferred_subgraph(const Node& node, std::string_view attribute);

}  // namespace kerf

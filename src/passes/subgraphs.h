#pragma once

#include <span>
#include <string_view>

#include "base/function_ref.h"
#include "graph/graph.h"

namespace kerf {

/// The outer values that a node's subgraph reads, as a range of its operands.
struct CaptureRange {
  size_t first;
  size_t count;
};

CaptureRange captures_of(const Node& node, std::string_view attribute);

/// A node's subgraph as a graph that stands alone, with its facts seeded. Its inputs are the
/// subgraph's own, with the facts in `inputs`, and then its captures, with those that they have
/// outside. A capture that is a constant is an initializer too.
Graph standalone_subgraph(const Node& node, std::string_view attribute,
                          std::span<const Facts> inputs);

/// Replaces each subgraph by what `change` makes of it and of its attribute's name. They are taken
/// in the order of the captures, and the operation has the old ones until all are done.
void map_subgraphs(Operation& operation,
                   FunctionRef<Graph(const Graph& subgraph, const std::string& attribute)> change);

}  // namespace kerf

#pragma once

#include <span>
#include <unordered_map>
#include <vector>

#include "graph/graph.h"

namespace kerf {

/// The nodes that computing `outputs` from `inputs` takes, in the graph's order.
std::vector<const Node*> nodes_between(const Graph& graph, std::span<Value* const> inputs,
                                       std::span<Value* const> outputs);

/// A new graph with copies of `nodes`, which are in topological order. Values keep their names,
/// declarations and facts, and weights are shared. Whatever the nodes read must be an initializer,
/// one of `inputs` or a result of one of them. An input loses its stored default.
Graph extract(std::span<const Node* const> nodes, std::span<Value* const> inputs,
              std::span<Value* const> outputs);

/// Nodes that run together, and the values that enter and leave them.
struct Piece {
  std::vector<const Node*> nodes;
  std::vector<Value*> inputs;
  std::vector<Value*> outputs;
};

/// Which piece each node is in. It never goes backwards along an edge.
using Assignment = std::unordered_map<const Node*, size_t>;

/// Divides a graph into `count` pieces, and finds every value that crosses between them.
///
/// A node without an assignment is repeated in each piece that needs it, and must then depend on
/// constants only. Outputs that no assigned node computes leave the last piece, and inputs that
/// nothing reads enter the first.
std::vector<Piece> divide(const Graph& graph, const Assignment& assignment, size_t count);

}  // namespace kerf

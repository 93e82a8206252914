#pragma once

#include <string>
#include <unordered_map>

#include "graph/graph.h"

namespace kerf {

/// What a result depends on, from the least to the most.
enum class Role {
  /// Weights alone. Such a node is repeated in every piece that needs it.
  Constant,
  /// The shapes of tensors too. Any piece may take such a node, so it never divides one.
  Size,
  Data,
};

/// The roles in an inferred graph, which must stay as it is.
class NodeRoles {
 public:
  explicit NodeRoles(const Graph& graph);

  Role of(const Node& node) const { return roles_.at(&node); }
  Role of(const Value& value) const;

  /// Why only the CPU can run the node, or nothing. Other providers compile for known shapes.
  std::string obstacle(const Node& node) const;

 private:
  Role find_role(const Node& node) const;

  std::unordered_map<const Node*, Role> roles_;
};

}  // namespace kerf

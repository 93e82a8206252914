#pragma once

#include <span>
#include <string>
#include <unordered_set>

#include "graph/model.h"

namespace kerf {

/// The nodes that the user wants in float32. They are recognized after any rewriting.
class KeptNodes {
 public:
  /// Each request is a name, a pattern or an operator. Throws if one matches no node of the model.
  KeptNodes(const ModelDefinition& model, std::span<const std::string> requests);

  bool contains(const Node& node) const;

 private:
  /// A named node keeps the layer into which it is folded. One that has the operator does not.
  std::unordered_set<std::string> by_name_;
  std::unordered_set<std::string> by_operator_;
};

}  // namespace kerf

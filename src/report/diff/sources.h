#pragma once

#include <unordered_map>
#include <vector>

#include "report/diff/outline.h"

namespace kerf::matching {

/// Looks through added and removed nodes to what they are computed from. A node that merely reads
/// an inserted node, or once read a removed one, has not changed itself.
class Sources {
 public:
  /// The graph must have been matched, and the graphs around it added.
  void add(const Outline& graph);

  /// The weight that the tensor is, or that unmatched nodes compute it from; else null.
  const Edge* weight_behind(const Edge& edge) const;

  /// Whether the two are twins, or come from twins through unmatched nodes.
  bool have_common_source(const Edge& a, const Edge& b) const;

 private:
  struct Origins {
    /// The first few tensors that are neither weights nor results of unmatched nodes.
    std::vector<const Edge*> tensors;
    /// Behind its first operand, if it has no such tensors.
    const Edge* weight = nullptr;
  };

  Origins origins_of(const Edge& edge) const;

  std::unordered_map<const Vertex*, Origins> unmatched_;
};

}  // namespace kerf::matching

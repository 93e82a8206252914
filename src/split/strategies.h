#pragma once

#include <span>
#include <string>
#include <vector>

#include "graph/extract.h"

namespace kerf {

/// A model as the strategies see it: the nodes to be assigned, with what is known about them.
class CutProblem {
 public:
  /// `symbolic` and `sized` are copies of one graph, inferred with its declared and with sample
  /// input shapes.
  CutProblem(const Graph& symbolic, const Graph& sized);

  const Graph& graph() const { return graph_; }
  /// In order, those that depend on an input. The others are repeated where they are needed.
  const std::vector<const Node*>& nodes() const { return nodes_; }

  double flops(const Node* node) const { return flops_.at(node); }
  /// What it costs for the value to cross a cut, in bytes. Infinite if it cannot.
  double crossing_cost(const Value& value) const;

 private:
  const Graph& graph_;
  const Graph& sized_;
  std::vector<const Node*> nodes_;
  std::unordered_map<const Node*, double> flops_;
};

/// Whether a value can be a stage's input or output, for which ONNX wants a type and a rank.
bool can_cross(const Value& value);

/// A strategy's whole answer.
struct Cut {
  Assignment assignment;
  size_t stage_count = 0;
};

/// Stages of about equal compute, cut at the narrowest points nearby.
Cut cut_evenly(const CutProblem& problem, size_t parts);

/// Stages that end with the named tensors or nodes.
Cut cut_at(const CutProblem& problem, std::span<const std::string> names);

}  // namespace kerf

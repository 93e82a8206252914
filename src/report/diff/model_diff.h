#pragma once

#include <unordered_map>
#include <vector>

#include "kerf/diff.h"
#include "pipeline/pipeline.h"

namespace kerf {

/// One of two models that are compared.
struct DiffSide {
  /// From 1; 0 in a single model, and in a function.
  size_t stage_of(const Node& node) const;

  /// A pipeline's stages are merged into one model.
  ModelPtr model;
  /// For a pipeline, the stage of each node, subgraphs included. Empty for one model.
  std::unordered_map<const Node*, size_t> stages;
};

/// A node of A and what it has become in B. Both have the same operator. A removed node has no `b`,
/// and an added one no `a`.
struct NodePair {
  const Node* a = nullptr;
  const Node* b = nullptr;
  /// What differs in the node itself.
  std::vector<Difference> changes = {};
  /// The changed weights that it reads, as indices into the report's.
  std::vector<size_t> changed_weights = {};
  /// Whether anything differs in its subgraphs, or in the function that it calls.
  bool differs_inside = false;
};

struct ModelDiff {
  DiffSide a;
  DiffSide b;
  /// Every node of both sides once, changed or not, including those of subgraphs and functions but
  /// not Constant nodes, which count as weights. They point into the sides' models, whose values
  /// have no facts. The pairs of one graph are in B's order, with each removed node after the one
  /// that it followed in A.
  std::vector<NodePair> pairs;
  DiffReport report;
};

/// Takes time in proportion to the nodes and the weights' bytes, and holds no large weight.
ModelDiff diff_models(const PipelineDefinition& a, const PipelineDefinition& b);

}  // namespace kerf

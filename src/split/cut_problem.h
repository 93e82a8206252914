#pragma once

#include <optional>
#include <vector>

#include "graph/extract.h"
#include "graph/model.h"

namespace kerf::splitting {

/// A model as the strategies see it: the nodes to be assigned, with what is known about them.
class CutProblem {
 public:
  /// `symbolic` and `sized` are copies of the model's graph, inferred with its declared and with
  /// sample input shapes. All three must outlive the problem.
  CutProblem(const ModelDefinition& model, const Graph& symbolic, const Graph& sized);

  const ModelDefinition& model() const { return model_; }
  const Graph& graph() const { return graph_; }
  const Graph& sized() const { return sized_; }

  /// In order, those that depend on an input. The others are repeated where they are needed.
  const std::vector<const Node*>& nodes() const { return nodes_; }
  /// The node's place among those.
  std::optional<size_t> index_of(const Node* node) const;
  /// The place of the last node that reads a value.
  std::optional<size_t> last_reader(const Value& value) const;

  double flops(const Node* node) const { return costs_.at(node).flops; }
  /// Of the weights that it is the first to need.
  double weight_bytes(const Node* node) const { return costs_.at(node).weight_bytes; }
  /// With the sample shapes. Absent if the size depends on the data.
  std::optional<double> bytes(const Value& value) const;

 private:
  struct Cost {
    size_t index;
    double flops;
    double weight_bytes;
  };

  const ModelDefinition& model_;
  const Graph& graph_;
  const Graph& sized_;
  std::vector<const Node*> nodes_;
  std::unordered_map<const Node*, Cost> costs_;
};

/// In order, the nodes that the outputs need and that are not the same in every run.
std::vector<const Node*> varying_nodes(const Graph& graph, std::span<Value* const> outputs);

/// Whether a value can be a stage's input or output, for which ONNX wants a type and a rank.
bool can_cross(const Value& value);

}  // namespace kerf::splitting

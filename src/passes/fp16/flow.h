#pragma once

#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "graph/model.h"
#include "passes/match.h"

namespace kerf::fp16 {

using match::is_float32;

using NodeSet = std::unordered_set<const Node*>;

struct Reader {
  const Node* node;
  size_t input;
};

/// A model as one flow of tensors: its functions are inlined, since each call may need its own
/// types, its facts are inferred, and a tensor is the same Value in every subgraph that reads it.
class Flow {
 public:
  explicit Flow(const ModelDefinition& model);

  const ModelDefinition& model() const { return model_; }
  /// Those of subgraphs too. Each comes after the nodes whose results it reads.
  const std::vector<const Node*>& nodes() const { return nodes_; }

  /// The value in the graph that defines it. Null for null.
  const Value* source(const Value* value) const;
  const Value* input(const Node& node, size_t index) const { return source(node.input(index)); }
  /// The nodes that have a source as an input.
  const std::vector<Reader>& readers(const Value* value) const;

 private:
  void add(const Graph& graph);

  ModelDefinition model_;
  std::vector<const Node*> nodes_;
  std::unordered_map<const Value*, const Value*> sources_;
  std::unordered_map<const Value*, std::vector<Reader>> readers_;
};

/// Constants with more elements than this are learned weights. Smaller ones may be sizes or scales.
inline constexpr size_t kMostPlainElements = 1024;

/// The elements of a float32 initializer or Constant, and else null.
WeightPtr stored_floats(const Value* value);

/// Whether the node would take this input as float16, if it computed in float16.
bool can_halve_input(const Node& node, size_t index);
/// Whether it would then give this output as float16.
bool can_halve_output(const Node& node, size_t index);

/// Whether the node reads its input in any precision to the same effect.
bool takes_either_precision(const Node& node);

}  // namespace kerf::fp16

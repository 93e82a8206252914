#pragma once

#include <functional>
#include <unordered_map>

#include "graph/model.h"
#include "kerf/model_editor.h"

namespace kerf {

/// A weight with a copy of the values, which the caller may go on to change.
WeightPtr weight_of(const Tensor& values);
Attribute attribute_of(const std::string& name, const AttributeValue& given);

/// A model while it is edited: its nodes are in any order, and tensors may lack a source.
struct ModelEditor::Draft {
  ModelHeader header;
  /// It has no inputs or outputs of its own, since a Graph cannot give them up.
  Graph graph;
  std::vector<Value*> inputs = {};
  std::vector<Value*> outputs = {};
  std::unordered_multimap<std::string, Node*> nodes_by_name = {};

  bool is_input(const Value* value) const;
  bool is_output(const Value* value) const;
  /// Whether an input, a weight or a node gives it.
  bool is_defined(const Value* value) const;

  // These throw, with the names that come near, if there is none.
  Value* defined(const std::string& name) const;
  Node& node(const std::string& name) const;

  /// The value of this name, which is made if need be, or null for "".
  Value* operand(const std::string& name);

  /// Checks and adds a node, in place of `former` unless that is null. Returns its outputs' names.
  std::vector<std::string> place(const NewNode& node, Node* former);
  /// The outputs must be undefined. The node comes before `position`.
  Node& insert(Graph::Position position, Operation operation, std::span<Value* const> node_inputs,
               std::span<Value* const> node_outputs, std::span<Value* const> captures = {});
  Graph::Position erase(Node& node);
  /// Makes a node again with what `change` does to its operands, captures last, and its outputs.
  void rewire(Node& node,
              const std::function<void(std::vector<Value*>&, std::vector<Value*>&)>& change);

  ModelDefinition finish() const;
};

}  // namespace kerf

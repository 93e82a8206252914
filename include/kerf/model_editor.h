#pragma once

#include <memory>
#include <string>
#include <vector>

#include "kerf/custom_operator.h"
#include "kerf/model.h"

namespace kerf {

/// A node for a ModelEditor, with its tensors by name.
struct NewNode {
  std::string op_type;
  /// "" stands for an omitted one.
  std::vector<std::string> inputs = {};
  /// If empty, the node gets one output with a new name.
  std::vector<std::string> outputs = {};
  AttributeMap attributes = {};
  std::string name = {};
  std::string domain = {};
};

/// Builds a model, from nothing or from a copy of another's main graph, whose weights it shares.
/// The source, and sessions that run it, never change.
///
/// Tensors go by their names, and a node by its own or by that of an output. Nodes may be added in
/// any order, and the graph need be whole only for build(). An edit that throws changes nothing.
class KERF_API ModelEditor {
 public:
  /// Starts from nothing.
  explicit ModelEditor(int64_t opset = 17);
  /// Starts from a copy, which keeps the model's opsets.
  explicit ModelEditor(const Model& model);
  ModelEditor(ModelEditor&& other) noexcept;
  ModelEditor& operator=(ModelEditor&& other) noexcept;
  ~ModelEditor();

  /// If a node or a weight gave that tensor, the input takes its place.
  void add_input(const TensorInfo& info);
  /// What reads it must get it elsewhere before the model is built.
  void remove_input(const std::string& name);
  /// Its type and shape are inferred.
  void add_output(const std::string& name);
  /// For a tensor whose type or rank cannot be inferred.
  void add_output(const TensorInfo& info);
  /// The nodes that compute it stay until remove_unused().
  void remove_output(const std::string& name);

  /// Adds or replaces a weight, with a copy of the values. For an input, they are its default.
  void set_initializer(const std::string& name, const Tensor& values);
  /// Adds a weight, and returns the name that it made up.
  std::string add_constant(const Tensor& values);
  /// What reads it must get it elsewhere before the model is built.
  void remove_initializer(const std::string& name);

  /// Returns the names of its outputs.
  std::vector<std::string> add_node(const NewNode& node);
  /// Like add_node(), but inputs, outputs and name are the old node's where they are empty.
  std::vector<std::string> replace_node(const std::string& name, NewNode node);
  /// What reads its outputs must get them elsewhere before the model is built.
  void remove_node(const std::string& name);
  /// Removes a node, and passes its first input on in place of its first output.
  void bypass_node(const std::string& name);
  /// An index past the last input adds one, and "" omits one.
  void set_node_input(const std::string& node, size_t index, const std::string& tensor);
  /// Adds or replaces it. One that holds a graph cannot be replaced.
  void set_attribute(const std::string& node, const std::string& name, const AttributeValue& value);

  /// Makes nodes read `replacement`, but for those that it is computed by. So it also inserts nodes
  /// after a tensor. The model's outputs stay.
  void replace_uses(const std::string& tensor, const std::string& replacement);
  /// Gives a tensor another name, wherever it is read.
  void rename(const std::string& tensor, const std::string& name);
  /// Removes the nodes and weights that no output needs.
  void remove_unused();

  /// Adds or replaces an entry.
  void set_metadata(const std::string& key, const std::string& value);
  /// It does nothing if there is no such entry.
  void remove_metadata(const std::string& key);
  /// Without this, the first node of a new domain imports its version 1.
  void import_domain(const std::string& domain, int64_t version);

  /// Sorts the nodes, infers the declared shapes and checks the model, with an Error that lists its
  /// faults. Later edits leave the result as it is.
  Model build() const;

 private:
  struct Draft;
  std::unique_ptr<Draft> draft_;
};

}  // namespace kerf

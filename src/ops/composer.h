#pragma once

#include <functional>
#include <string>
#include <vector>

#include "graph/graph.h"
#include "ops/operands.h"

namespace kerf {

/// Spells a node out in other operators, which then give it its shape rule, its checks and its
/// speed. Such a *composite* is replaced by its parts before anything else is done to a graph.
class Composer {
 public:
  /// The version of the default domain in which the parts are written.
  static constexpr int64_t kOpset = 23;

  explicit Composer(const Node& node);

  const Node& node() const { return node_; }
  const Attributes& attributes() const { return node_.attributes; }
  /// What is known about the node's inputs. Ask for as little as can be: a node whose spelling
  /// needs a rank that is unknown before the run cannot be run.
  Operands inputs() const { return Operands(facts_); }
  /// Null if omitted.
  Value* input(size_t index) const { return index < inputs_.size() ? inputs_[index] : nullptr; }
  bool wants_output(size_t index) const { return node_.output(index) != nullptr; }

  /// Adds a node, which may itself be a composite, and returns its output.
  Value* add(const std::string& op_type, const std::vector<Value*>& inputs,
             const Attributes& attributes = {});
  std::vector<Value*> add(Operation operation, const std::vector<Value*>& inputs, size_t outputs);

  Value* constant(const Tensor& tensor);
  /// An int64 constant of rank 1.
  Value* integers(const Shape& values);
  /// A constant of rank 0, with the type of `like`.
  Value* number(double value, Value* like);
  Value* cast(Value* value, ElementType type);

  /// The graph of the parts. It has an input for each of the node's, and `outputs` likewise, where
  /// null stands for one that is not wanted.
  Graph finish(const std::vector<Value*>& outputs) &&;

 private:
  const Node& node_;
  std::vector<const Facts*> facts_;
  Graph graph_;
  std::vector<Value*> inputs_;
};

/// Adds a composite's parts, and returns the values that are its outputs.
using Composition = std::function<std::vector<Value*>(Composer&)>;

/// Whether the node is a composite, or calls a model-local function.
bool has_parts(const Node& node);

/// The graph that such a node stands for. Its inputs and outputs match the node's by position; the
/// node may have fewer. Nothing in it reads an input that the node omits. Throws Undecided if the
/// inputs' facts do not tell enough.
Graph parts_of(const Node& node);

}  // namespace kerf

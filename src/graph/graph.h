#pragma once

#include <list>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "graph/attributes.h"
#include "graph/facts.h"

namespace kerf {

class Node;
class Operator;
struct Function;

/// What a file says about a tensor. For inner tensors and outputs, it is only a hint.
struct Declaration {
  TensorInfo info;
  /// The whole ValueInfoProto but its name, as read. Empty if `info` is to be written instead.
  OtherFields encoded = {};
};

/// A place where a value is read.
struct Use {
  Node* node;
  size_t operand;
};

/// A tensor of a graph: an input, an initializer, a capture, or the result of a node.
class Value {
 public:
  const std::string& name() const { return name_; }
  Node* producer() const { return producer_; }
  /// Every reading node, in no set order, including those whose subgraphs read it.
  const std::vector<Use>& uses() const { return uses_; }
  bool is_input() const { return is_input_; }
  bool is_output() const { return is_output_; }
  bool is_needed() const { return is_output_ || !uses_.empty(); }

  /// Its stored elements. For an input they are a default that the caller may override.
  WeightPtr initializer;
  std::optional<Declaration> declaration;
  /// Filled in by shape inference.
  Facts facts;

 private:
  friend class Graph;

  std::string name_;
  Node* producer_ = nullptr;
  std::vector<Use> uses_;
  bool is_input_ = false;
  bool is_output_ = false;
};

/// All of a node but its edges.
struct Operation {
  std::string op_type;
  Attributes attributes = {};
  /// Empty for ONNX's default domain.
  std::string domain = {};
  /// The version of the domain that the model imports; 0 if it imports none.
  int64_t opset = 0;
  std::string name = {};
  /// The user's nodes that this one stands for, if it is not one of them itself.
  std::vector<std::string> origins = {};
  /// Set on the nodes that a provider lowers to, which are no ONNX operators.
  std::shared_ptr<const Operator> lowered = nullptr;
  /// The model-local function that it calls, if any.
  std::shared_ptr<const Function> function = nullptr;
  OtherFields other_fields = {};
};

/// An operation in a graph. An omitted input or output is null.
class Node : public Operation {
 public:
  explicit Node(Operation operation) : Operation(std::move(operation)) {}

  std::span<Value* const> inputs() const { return operands().first(input_count_); }
  /// The outer values that its subgraphs read: each subgraph's captures, in attribute order.
  std::span<Value* const> captures() const { return operands().subspan(input_count_); }
  /// Inputs, then captures: all that must be computed first.
  std::span<Value* const> operands() const { return operands_; }
  std::span<Value* const> outputs() const { return outputs_; }

  /// Null if omitted or beyond the last.
  Value* input(size_t index) const { return index < input_count_ ? operands_[index] : nullptr; }
  Value* output(size_t index = 0) const {
    return index < outputs_.size() ? outputs_[index] : nullptr;
  }

  /// Whether it is this operator of ONNX's default domain.
  bool is(std::string_view type) const { return op_type == type && domain.empty(); }

  /// Its name, or failing that its first output's.
  std::string label() const;
  /// The labels of the user's nodes that it stands for.
  std::vector<std::string> original_labels() const;
  /// Such as "node 'conv1' (Conv)", for messages.
  std::string describe() const;

 private:
  friend class Graph;

  std::vector<Value*> operands_;
  /// Where each operand's list of uses has this node, so that removing a use takes constant time.
  std::vector<size_t> use_positions_;
  size_t input_count_ = 0;
  std::vector<Value*> outputs_;
  std::list<Node>::iterator position_;
};

/// Nodes in topological order, and the values between them.
///
/// A subgraph is a Graph of its own. The outer tensors that it reads are its captures, which its
/// node binds by position, so an outer graph can be edited while its subgraphs stay shared.
class Graph {
 public:
  using Position = std::list<Node>::iterator;

  Graph() = default;
  Graph(Graph&&) = default;
  Graph& operator=(Graph&&) = default;

  const std::list<Node>& nodes() const { return nodes_; }
  /// Adding or removing a node leaves the positions of the others valid.
  Position begin() { return nodes_.begin(); }
  Position end() { return nodes_.end(); }

  /// In the order of their creation, including those that nothing reads any more.
  const std::list<Value>& values() const { return values_; }
  const std::vector<Value*>& inputs() const { return inputs_; }
  const std::vector<Value*>& outputs() const { return outputs_; }
  const std::vector<Value*>& captures() const { return captures_; }

  /// Null if there is none.
  Value* find(const std::string& value_name) const;
  /// The value of this name, made if there is none.
  Value* value(const std::string& value_name);
  /// Makes a value whose name is new, and starts with `stem`.
  Value* fresh_value(const std::string& stem);

  void add_input(Value* value);
  void add_output(Value* value);
  void add_capture(Value* value) { captures_.push_back(value); }

  /// Inserts a node before `position`. Its outputs must have no producer yet.
  Position insert(Position position, Operation operation, std::span<Value* const> inputs,
                  std::span<Value* const> outputs, std::span<Value* const> captures = {});
  Node& append(Operation operation, std::span<Value* const> inputs, std::span<Value* const> outputs,
               std::span<Value* const> captures = {}) {
    return *insert(end(), std::move(operation), inputs, outputs, captures);
  }

  /// Removes a node, and returns the position after it. Its outputs stay, without a producer.
  Position erase(Node& node);

  /// Makes every node that reads `from` read `to`. The graph's outputs are left alone.
  void redirect_uses(Value* from, Value* to);

  /// Puts the nodes in topological order, and keeps their order if it is one. Throws on a cycle.
  void sort();

  std::string name;
  OtherFields other_fields;

 private:
  void attach(Node& node, size_t operand);
  void detach(Node& node, size_t operand);

  std::list<Node> nodes_;
  std::list<Value> values_;
  std::unordered_map<std::string_view, Value*> values_by_name_;
  std::vector<Value*> inputs_;
  std::vector<Value*> outputs_;
  std::vector<Value*> captures_;
  size_t fresh_count_ = 0;
};

std::vector<std::string> names_of(std::span<Value* const> values);

/// The subgraphs among a node's attributes, in order.
std::vector<const Graph*> subgraphs_of(const Operation& operation);

}  // namespace kerf

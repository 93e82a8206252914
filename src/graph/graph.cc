#include "graph/graph.h"

#include <algorithm>
#include <utility>

#include "base/fail.h"
#include "base/text.h"

namespace kerf {

std::string Node::label() const {
  if (!name.empty()) return name;
  const auto first = std::ranges::find_if(outputs_, std::identity());
  return first == outputs_.end() ? op_type : (*first)->name();
}

std::vector<std::string> Node::original_labels() const {
  return origins.empty() ? std::vector{label()} : origins;
}

std::string Node::describe() const {
  const std::vector<std::string> labels = original_labels();
  return fmt::format("{} {} ({})", labels.size() == 1 ? "node" : "nodes", quote_list(labels),
                     printable(op_type));
}

Value* Graph::find(const std::string& value_name) const {
  const auto found = values_by_name_.find(value_name);
  return found == values_by_name_.end() ? nullptr : found->second;
}

Value* Graph::value(const std::string& value_name) {
  if (Value* existing = find(value_name)) return existing;
  Value& value = values_.emplace_back();
  value.name_ = value_name;
  values_by_name_.emplace(value.name_, &value);
  return &value;
}

Value* Graph::fresh_value(const std::string& stem) {
  // Stems are cut short, or a chain of rewrites would make names ever longer.
  constexpr size_t kLongestStem = 200;
  while (true) {
    const std::string candidate =
        fmt::format("{}#{}", stem.substr(0, kLongestStem), fresh_count_++);
    if (!find(candidate)) return value(candidate);
  }
}

void Graph::add_input(Value* value) {
  value->is_input_ = true;
  inputs_.push_back(value);
}

void Graph::add_output(Value* value) {
  value->is_output_ = true;
  outputs_.push_back(value);
}

Graph::Position Graph::insert(Position position, Operation operation,
                              std::span<Value* const> inputs, std::span<Value* const> outputs,
                              std::span<Value* const> captures) {
  position = nodes_.emplace(position, std::move(operation));
  Node& node = *position;
  node.position_ = position;
  node.input_count_ = inputs.size();
  node.operands_.assign(inputs.begin(), inputs.end());
  node.operands_.insert(node.operands_.end(), captures.begin(), captures.end());
  node.use_positions_.resize(node.operands_.size());
  node.outputs_.assign(outputs.begin(), outputs.end());
  for (size_t operand = 0; operand < node.operands_.size(); ++operand) attach(node, operand);
  for (Value* output : outputs) {
    if (!output) continue;
    if (output->producer_ || output->is_input_ || output->initializer) {
      fail(ErrorCode::InvalidModel,
           "{} writes the tensor {}, which is already defined; every tensor needs its own name",
           node.describe(), quote(output->name()));
    }
    output->producer_ = &node;
  }
  return position;
}

Graph::Position Graph::erase(Node& node) {
  for (size_t operand = 0; operand < node.operands_.size(); ++operand) detach(node, operand);
  for (Value* output : node.outputs_) {
    if (output) output->producer_ = nullptr;
  }
  return nodes_.erase(node.position_);
}

void Graph::redirect_uses(Value* from, Value* to) {
  if (from == to) return;
  for (const Use& use : std::exchange(from->uses_, {})) {
    use.node->operands_[use.operand] = to;
    attach(*use.node, use.operand);
  }
}

void Graph::attach(Node& node, size_t operand) {
  Value* value = node.operands_[operand];
  if (!value) return;
  node.use_positions_[operand] = value->uses_.size();
  value->uses_.push_back({.node = &node, .operand = operand});
}

void Graph::detach(Node& node, size_t operand) {
  Value* value = node.operands_[operand];
  if (!value) return;
  const size_t position = node.use_positions_[operand];
  const Use last = value->uses_.back();
  value->uses_[position] = last;
  last.node->use_positions_[last.operand] = position;
  value->uses_.pop_back();
}

void Graph::sort() {
  // A depth-first walk with its own stack, since chains of nodes may be very long.
  enum class State { Unseen, Open, Placed };
  std::unordered_map<const Node*, State> states(nodes_.size());
  std::vector<Node*> order;
  std::vector<std::pair<Node*, size_t>> stack;
  const auto open = [&](Node* node) {
    State& state = states[node];
    if (state == State::Open) {
      fail(ErrorCode::InvalidModel,
           "the graph has a cycle: {} depends on its own result, so no order can run it",
           node->describe());
    }
    if (state == State::Placed) return;
    state = State::Open;
    stack.emplace_back(node, 0);
  };
  for (Node& root : nodes_) {
    open(&root);
    while (!stack.empty()) {
      auto& [node, next] = stack.back();
      if (next == node->operands_.size()) {
        states[node] = State::Placed;
        order.push_back(node);
        stack.pop_back();
      } else if (const Value* operand = node->operands_[next++]; operand && operand->producer_) {
        open(operand->producer_);
      }
    }
  }
  for (const Node* node : order) nodes_.splice(nodes_.end(), nodes_, node->position_);
}

std::vector<std::string> names_of(std::span<Value* const> values) {
  std::vector<std::string> names;
  for (const Value* value : values) names.push_back(value ? value->name() : "");
  return names;
}

std::vector<const Graph*> subgraphs_of(const Operation& operation) {
  std::vector<const Graph*> graphs;
  for (const Attribute& attribute : operation.attributes) {
    if (const auto* graph = std::get_if<GraphPtr>(&attribute.value)) graphs.push_back(graph->get());
  }
  return graphs;
}

}  // namespace kerf

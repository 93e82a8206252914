#include "passes/rewrite.h"

#include <algorithm>
#include <unordered_map>

#include "graph/edit.h"
#include "kerf/error.h"
#include "passes/infer.h"

namespace kerf {

Value* Patch::add(Operation operation, std::vector<Value*> inputs) {
  return add_several(std::move(operation), std::move(inputs), 1)[0];
}

std::vector<Value*> Patch::add_several(Operation operation, std::vector<Value*> inputs,
                                       size_t count) {
  additions_.push_back({std::move(operation), std::move(inputs), std::vector<Value>(count)});
  std::vector<Value*> outputs;
  for (Value& output : additions_.back().outputs) outputs.push_back(&output);
  return outputs;
}

Value* Patch::constant(WeightPtr weight) {
  Value& value = additions_.emplace_back().outputs.emplace_back();
  value.facts = Facts::of(weight);
  value.initializer = std::move(weight);
  return &value;
}

bool Patch::replace_with(std::vector<Value*> outputs) {
  replacements_ = std::move(outputs);
  return true;
}

Operation with_attribute(Operation operation, Attribute attribute) {
  Attributes attributes;
  for (const Attribute& other : operation.attributes) {
    if (other.name != attribute.name) attributes.add(other);
  }
  attributes.add(std::move(attribute));
  operation.attributes = std::move(attributes);
  return operation;
}

std::vector<Value*> inputs_with(const Node& node, Value* first) {
  std::vector<Value*> inputs(node.inputs().begin(), node.inputs().end());
  inputs[0] = first;
  return inputs;
}

/// Applies one patch.
class Rewriter {
 public:
  Rewriter(Graph& graph, Node& root, Patch& patch) : graph_(graph), root_(root), patch_(patch) {}

  /// Whether the patch leaves nothing without a value that it needs.
  bool is_safe() const {
    const auto is_inside = [&](const Use& use) {
      return use.node == &root_ || std::ranges::count(patch_.absorbed_, use.node) > 0;
    };
    for (const Node* node : patch_.absorbed_) {
      for (const Value* value : node->outputs()) {
        if (value && (value->is_output() || !std::ranges::all_of(value->uses(), is_inside)))
          return false;
      }
    }
    for (size_t i = 0; i < root_.outputs().size(); ++i) {
      const Value* value = root_.output(i);
      if (value && value->is_needed() &&
          (i >= patch_.replacements_.size() || !patch_.replacements_[i]))
        return false;
    }
    // Only an Identity can give an existing value the name of one of the graph's outputs.
    return !(root_.is("Identity") && root_.output()->is_output() && patch_.additions_.empty());
  }

  /// Returns where the walk goes on.
  Graph::Position apply() {
    const std::vector<std::string> origins = collect_origins();
    const std::vector<Value*> former_operands(root_.operands().begin(), root_.operands().end());
    const std::vector<Value*> outputs(root_.outputs().begin(), root_.outputs().end());
    const std::string stem = root_.label();
    const int64_t opset = root_.opset;
    const Graph::Position next = graph_.erase(root_);

    // A new value takes over the one that it replaces, and with it the name and the uses.
    std::unordered_map<const Value*, Value*> placed;
    const size_t replaced = std::min(outputs.size(), patch_.replacements_.size());
    for (size_t i = 0; i < replaced; ++i) {
      if (!outputs[i]) continue;
      if (is_added(patch_.replacements_[i]) &&
          placed.emplace(patch_.replacements_[i], outputs[i]).second)
        continue;
      if (outputs[i]->is_output())
        placed.emplace(patch_.add({.op_type = "Identity"}, {patch_.replacements_[i]}), outputs[i]);
    }
    const auto in_graph = [&](Value* value) {
      return placed.contains(value) ? placed.at(value) : value;
    };

    std::optional<Graph::Position> first;
    for (Patch::Addition& addition : patch_.additions_) {
      std::vector<Value*> results;
      for (const Value& planned : addition.outputs) {
        Value*& output = placed[&planned];
        if (!output) output = graph_.fresh_value(stem);
        output->initializer = planned.initializer;
        output->facts = planned.facts;
        results.push_back(output);
      }
      if (!addition.operation) continue;
      Operation& operation = *addition.operation;
      operation.origins = origins;
      if (operation.opset == 0) operation.opset = opset;
      std::ranges::transform(addition.inputs, addition.inputs.begin(), in_graph);
      const Graph::Position position =
          graph_.insert(next, std::move(operation), addition.inputs, results);
      first = first.value_or(position);
    }
    for (size_t i = 0; i < replaced; ++i) {
      if (outputs[i]) graph_.redirect_uses(outputs[i], in_graph(patch_.replacements_[i]));
    }
    remove_if_unneeded(graph_, former_operands);
    return first.value_or(next);
  }

 private:
  bool is_added(const Value* value) const {
    return std::ranges::any_of(patch_.additions_, [&](const Patch::Addition& addition) {
      return std::ranges::any_of(addition.outputs,
                                 [&](const Value& output) { return &output == value; });
    });
  }

  std::vector<std::string> collect_origins() const {
    // Messages show only the first few, and a long chain of merges must not take quadratic time.
    constexpr size_t kMostOrigins = 32;
    std::vector<const Node*> nodes(patch_.absorbed_.begin(), patch_.absorbed_.end());
    nodes.push_back(&root_);
    std::vector<std::string> origins;
    for (const Node* node : nodes) {
      for (std::string& label : node->original_labels()) {
        if (origins.size() < kMostOrigins && std::ranges::count(origins, label) == 0)
          origins.push_back(std::move(label));
      }
    }
    return origins;
  }

  Graph& graph_;
  Node& root_;
  Patch& patch_;
};

namespace {

template <typename Infer, typename Match>
void walk(Graph& graph, std::span<const Rule> rules, const Infer& infer, const Match& matches) {
  // Rules are optional, so if some ever undo each other, the walk goes on without them.
  constexpr size_t kMostPatchesPerNode = 64;
  size_t patches_left = kMostPatchesPerNode * (graph.nodes().size() + 1);
  const auto visit = [&](Graph::Position position) {
    if (!infer(*position) || patches_left == 0) return std::next(position);
    for (const Rule rule : rules) {
      Patch patch;
      Rewriter rewriter(graph, *position, patch);
      if (!matches(rule, *position, patch) || !rewriter.is_safe()) continue;
      --patches_left;
      return rewriter.apply();
    }
    return std::next(position);
  };
  for (auto position = graph.begin(); position != graph.end();) position = visit(position);
}

}  // namespace

void rewrite(Graph& graph, std::span<const Rule> rules) {
  const auto infer = [](const Node& node) {
    infer_node(node, Hints::Ignored);
    return true;
  };
  walk(graph, rules, infer,
       [](Rule rule, const Node& node, Patch& patch) { return rule(node, patch); });
}

void rewrite(Graph& graph, std::span<const Rule> rules, NodeInference infer) {
  walk(graph, rules, infer, [](Rule rule, const Node& node, Patch& patch) {
    try {
      return rule(node, patch);
    } catch (const Error&) {
      return false;
    }
  });
}

}  // namespace kerf

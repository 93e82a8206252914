#include <unordered_map>
#include <unordered_set>

#include "passes/subgraphs.h"
#include "tensor/convert.h"
#include "transform/optimize/sweeps.h"

namespace kerf::sweeps {
namespace {

/// The name of the branch that the node always takes, or null.
const char* taken_branch(const Node& node) {
  const Value* condition = node.is("If") ? node.input(0) : nullptr;
  if (!condition || condition->facts.type != ElementType::Bool || !condition->facts.constant ||
      condition->facts.constant->size() != 1)
    return nullptr;
  const bool holds = to_vector<int64_t>(condition->facts.constant->values())[0] != 0;
  const char* name = holds ? "then_branch" : "else_branch";
  const Attribute* attribute = node.attributes.lookup(name);
  const auto* branch = attribute ? std::get_if<GraphPtr>(&attribute->value) : nullptr;
  const bool is_valid =
      branch && (*branch)->inputs().empty() && (*branch)->outputs().size() == node.outputs().size();
  return is_valid ? name : nullptr;
}

class Inliner {
 public:
  explicit Inliner(Graph& graph) : graph_(graph) {
    for (const Node& node : graph.nodes()) node_names_.insert(node.name);
  }

  /// Returns the position after the branch's nodes.
  Graph::Position inline_branch(Node& node, const char* attribute) {
    const auto branch = node.attributes.required<GraphPtr>(attribute);
    placed_ = {{nullptr, nullptr}};
    const CaptureRange captures = captures_of(node, attribute);
    for (size_t i = 0; i < captures.count; ++i)
      placed_[branch->captures()[i]] = node.operands()[captures.first + i];
    const std::vector<Value*> outputs(node.outputs().begin(), node.outputs().end());
    const Operation identity{.op_type = "Identity", .opset = node.opset};

    const Graph::Position next = graph_.erase(node);
    for (const Node& inner : branch->nodes()) {
      Operation operation = inner;
      // Runtimes refuse a graph in which two nodes have one name.
      if (!node_names_.insert(operation.name).second) operation.name.clear();
      graph_.insert(next, std::move(operation), place(inner.inputs()), place(inner.outputs()),
                    place(inner.captures()));
    }
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (outputs[i])
        graph_.insert(next, identity, place({&branch->outputs()[i], 1}), {&outputs[i], 1});
    }
    return next;
  }

 private:
  std::vector<Value*> place(std::span<Value* const> values) {
    std::vector<Value*> result;
    for (const Value* value : values) {
      const auto [entry, is_new] = placed_.emplace(value, nullptr);
      if (is_new) {
        const std::string& name = value->name();
        entry->second = graph_.find(name) ? graph_.fresh_value(name) : graph_.value(name);
        entry->second->initializer = value->initializer;
        entry->second->facts = value->facts;
      }
      result.push_back(entry->second);
    }
    return result;
  }

  Graph& graph_;
  std::unordered_set<std::string> node_names_;
  std::unordered_map<const Value*, Value*> placed_;
};

}  // namespace

void inline_constant_branches(Graph& graph) {
  std::optional<Inliner> inliner;
  for (auto position = graph.begin(); position != graph.end();) {
    const char* branch = taken_branch(*position);
    if (branch && !inliner) inliner.emplace(graph);
    position = branch && inliner ? inliner->inline_branch(*position, branch) : std::next(position);
  }
}

}  // namespace kerf::sweeps

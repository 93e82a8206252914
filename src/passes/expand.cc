#include "passes/expand.h"

#include <unordered_map>

#include "base/fail.h"
#include "graph/extract.h"
#include "ops/composer.h"
#include "passes/infer.h"

namespace kerf {
namespace {

/// Returns the position of the first part.
Graph::Position splice(Graph& graph, Node& node, const Graph& parts) {
  std::unordered_map<const Value*, Value*> placed = {{nullptr, nullptr}};
  for (size_t i = 0; i < parts.inputs().size(); ++i) placed[parts.inputs()[i]] = node.input(i);
  std::vector<Value*> wanted;
  std::vector<std::pair<Value*, Value*>> copies;
  for (size_t i = 0; i < node.outputs().size(); ++i) {
    if (!node.output(i)) continue;
    Value* result = wanted.emplace_back(parts.outputs()[i]);
    if (!result->producer() || !placed.emplace(result, node.output(i)).second)
      copies.emplace_back(result, node.output(i));
  }
  const std::string stem = node.label();
  const Operation identity{
      .op_type = "Identity", .opset = Composer::kOpset, .origins = node.original_labels()};
  const auto in_graph = [&](std::span<Value* const> values) {
    std::vector<Value*> result;
    for (const Value* value : values) {
      if (!placed.contains(value)) {
        Value* fresh = placed[value] = graph.fresh_value(stem);
        fresh->initializer = value->initializer;
        if (fresh->initializer) fresh->facts = Facts::of(fresh->initializer);
      }
      result.push_back(placed.at(value));
    }
    return result;
  };

  const Graph::Position next = graph.erase(node);
  std::optional<Graph::Position> first;
  for (const Node* part : nodes_between(parts, {}, wanted)) {
    first = first.value_or(graph.insert(next, *part, in_graph(part->inputs()),
                                        in_graph(part->outputs()), in_graph(part->captures())));
  }
  for (const auto& [source, output] : copies) {
    first = first.value_or(graph.insert(next, identity, in_graph({&source, 1}), {&output, 1}));
  }
  return first.value_or(next);
}

}  // namespace

void expand_composites(Graph& graph) {
  for (auto position = graph.begin(); position != graph.end();) {
    if (!has_parts(*position)) {
      infer_node(*position++, Hints::Ignored);
      continue;
    }
    try {
      position = splice(graph, *position, parts_of(*position));
    } catch (const Undecided&) {
      fail(ErrorCode::Unsupported,
           "{} needs more of its inputs' types and shapes than is known before a run; declare "
           "those of the model's inputs",
           position->describe());
    }
  }
}

}  // namespace kerf

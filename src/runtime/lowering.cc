#include "runtime/lowering.h"

#include "base/trace.h"
#include "passes/divide_weights.h"
#include "passes/expand.h"
#include "passes/simplify.h"
#include "runtime/partition.h"

namespace kerf {
namespace {

/// Appends a piece's nodes. Its inputs and outputs are matched by name, and all else is kept apart.
void append_piece(const Graph& piece, Graph& whole) {
  std::unordered_map<const Value*, Value*> copies = {{nullptr, nullptr}};
  for (const Value& value : piece.values()) {
    const bool is_shared = value.is_input() || value.is_output();
    Value* copy =
        is_shared ? whole.value(value.name()) : whole.fresh_value("piece/" + value.name());
    copies.emplace(&value, copy);
    if (value.is_input()) continue;
    copy->initializer = value.initializer;
    copy->facts = value.facts;
  }
  const auto copied = [&](std::span<Value* const> values) {
    std::vector<Value*> result;
    for (const Value* value : values) result.push_back(copies.at(value));
    return result;
  };
  for (const Node& node : piece.nodes()) {
    Operation operation = node;
    operation.origins = node.original_labels();
    whole.append(std::move(operation), copied(node.inputs()), copied(node.outputs()),
                 copied(node.captures()));
  }
}

}  // namespace

void prepare_for_providers(Graph& graph, const EngineOptions& options) {
  traced("expand", [&] { expand_composites(graph); });
  if (options.budget) divide_weights(graph);
  if (options.simplifies) traced("simplify", [&] { simplify(graph); });
}

LoweredGraph lower(Graph graph, const EngineOptions& options) {
  prepare_for_providers(graph, options);
  const TraceSpan span("lower");
  LoweredGraph lowered;
  Graph& whole = lowered.graph;
  const auto attribute_to = [&](const Provider& owner) {
    lowered.providers.resize(whole.nodes().size(), std::string(owner.name()));
  };
  if (options.providers.size() == 1) {
    whole = options.providers.front()->compile(std::move(graph), 0);
    attribute_to(*options.providers.front());
    return lowered;
  }

  // Pieces make up names of their own, which must not take those that others share.
  const std::vector<Partition::Part> parts = partition(graph, options.providers).parts;
  for (const Value* input : graph.inputs()) whole.add_input(whole.value(input->name()));
  for (const Partition::Part& part : parts) {
    for (const Value* output : part.piece.outputs) whole.value(output->name());
  }
  for (const auto& [owner, piece, size_inputs] : parts) {
    if (piece.outputs.empty()) continue;
    append_piece(owner->compile(extract(piece.nodes, piece.inputs, piece.outputs), size_inputs),
                 whole);
    attribute_to(*owner);
  }
  for (const Value* output : graph.outputs()) whole.add_output(whole.value(output->name()));
  return lowered;
}

}  // namespace kerf

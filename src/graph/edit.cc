#include "graph/edit.h"

#include <algorithm>
#include <unordered_map>

namespace kerf {

Graph copy_of(const Graph& source) { return copy_of(source, source.inputs(), source.outputs()); }

Graph copy_of(const Graph& source, std::span<Value* const> inputs,
              std::span<Value* const> outputs) {
  return copy_of(source, inputs, outputs,
                 [](const Value& value, Graph& graph) { return graph.value(value.name()); });
}

Graph copy_of(const Graph& source, std::span<Value* const> inputs, std::span<Value* const> outputs,
              MakeTwin make_twin) {
  Graph graph;
  graph.name = source.name;
  graph.other_fields = source.other_fields;
  std::unordered_map<const Value*, Value*> placed = {{nullptr, nullptr}};
  for (const Value& value : source.values()) {
    Value* twin = placed[&value] = make_twin(value, graph);
    twin->initializer = value.initializer;
    twin->declaration = value.declaration;
  }
  const auto twins = [&](std::span<Value* const> values) {
    std::vector<Value*> result;
    for (const Value* value : values) result.push_back(placed.at(value));
    return result;
  };
  for (Value* input : twins(inputs)) graph.add_input(input);
  for (Value* output : twins(outputs)) graph.add_output(output);
  for (Value* capture : twins(source.captures())) graph.add_capture(capture);
  for (const Node& node : source.nodes())
    graph.append(node, twins(node.inputs()), twins(node.outputs()), twins(node.captures()));
  return graph;
}

Graph::Position set_input(Graph& graph, Graph::Position position, size_t index, Value* value) {
  Node& node = *position;
  std::vector<Value*> inputs(node.inputs().begin(), node.inputs().end());
  const std::vector<Value*> outputs(node.outputs().begin(), node.outputs().end());
  const std::vector<Value*> captures(node.captures().begin(), node.captures().end());
  inputs.resize(std::max(inputs.size(), index + 1));
  inputs[index] = value;
  Operation operation = node;
  const auto next = graph.erase(node);
  return graph.insert(next, std::move(operation), inputs, outputs, captures);
}

void remove_if_unneeded(Graph& graph, std::vector<Value*> values) {
  const auto is_needed = [](const Value* value) {
    return value && (value->is_needed() || value->is_input());
  };
  while (!values.empty()) {
    Value* value = values.back();
    values.pop_back();
    if (!value || is_needed(value)) continue;
    value->initializer = nullptr;
    value->declaration.reset();
    Node* producer = value->producer();
    if (!producer) value->facts = {};
    if (!producer || std::ranges::any_of(producer->outputs(), is_needed)) continue;
    values.insert(values.end(), producer->operands().begin(), producer->operands().end());
    values.insert(values.end(), producer->outputs().begin(), producer->outputs().end());
    graph.erase(*producer);
  }
}

}  // namespace kerf

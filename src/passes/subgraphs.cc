#include "passes/subgraphs.h"

#include "graph/extract.h"
#include "passes/infer.h"

namespace kerf {

CaptureRange captures_of(const Node& node, std::string_view attribute) {
  size_t first = node.inputs().size();
  for (const Attribute& entry : node.attributes) {
    const auto* graph = std::get_if<GraphPtr>(&entry.value);
    const size_t count = graph ? (*graph)->captures().size() : 0;
    if (entry.name == attribute) return {first, count};
    first += count;
  }
  return {first, 0};
}

Graph standalone_subgraph(const Node& node, std::string_view attribute,
                          std::span<const Facts> inputs) {
  const auto source = node.attributes.required<GraphPtr>(attribute);
  std::vector<Value*> taken = source->inputs();
  std::erase_if(taken, [](const Value* input) { return input->initializer != nullptr; });
  const size_t own = taken.size();
  taken.insert(taken.end(), source->captures().begin(), source->captures().end());
  Graph graph = extract(nodes_between(*source, taken, source->outputs()), taken, source->outputs());
  seed_facts(graph);

  for (size_t i = 0; i < own; ++i)
    graph.inputs()[i]->facts = i < inputs.size() ? inputs[i] : Facts();
  const CaptureRange captures = captures_of(node, attribute);
  for (size_t i = 0; i < captures.count; ++i) {
    Value* capture = graph.inputs()[own + i];
    capture->facts = node.operands()[captures.first + i]->facts;
    capture->initializer = capture->facts.constant;
  }
  return graph;
}

void map_subgraphs(Operation& operation,
                   FunctionRef<Graph(const Graph& subgraph, const std::string& attribute)> change) {
  if (subgraphs_of(operation).empty()) return;
  Attributes attributes;
  for (Attribute attribute : operation.attributes) {
    if (auto* subgraph = std::get_if<GraphPtr>(&attribute.value))
      *subgraph = std::make_shared<Graph>(change(**subgraph, attribute.name));
    attributes.add(std::move(attribute));
  }
  operation.attributes = std::move(attributes);
}

}  // namespace kerf

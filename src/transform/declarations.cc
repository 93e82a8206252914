#include "transform/declarations.h"

#include "format/value_info.h"
#include "graph/dim_variables.h"
#include "graph/edit.h"
#include "graph/model.h"
#include "kerf/error.h"
#include "passes/infer.h"
#include "passes/subgraphs.h"
#include "tensor/types.h"

namespace kerf {
namespace {

/// The computed type and shape, completed by the declared ones.
TensorInfo merged(const Value& value) {
  TensorInfo info = value.facts.to_info(value.name());
  if (!value.declaration) return info;
  const TensorInfo& declared = value.declaration->info;
  if (!info.shape) info.shape = declared.shape;
  if (!declared.shape || declared.shape->size() != info.shape.value().size()) return info;
  for (size_t axis = 0; axis < declared.shape->size(); ++axis) {
    Dimension& computed = info.shape.value()[axis];
    const Dimension& given = (*declared.shape)[axis];
    // An output's own name for an axis tells its callers more than a formula does.
    const bool keeps_name = value.is_output() && !given.name.empty() &&
                            !(value.facts.dims && is_variable((*value.facts.dims)[axis]));
    if (!computed.size && (computed.name.empty() || keeps_name)) computed = given;
  }
  return info;
}

void declare(Value& value, Declare which) {
  const bool is_wanted = which == Declare::All || value.declaration || value.is_output();
  if (!is_wanted || !has_elements(value.facts.type)) return;
  if (value.declaration && value.declaration->info.is_optional) return;
  set_declared(value, merged(value));
}

void open_sizes(TensorInfo& info) {
  if (info.shape) {
    for (Dimension& dimension : *info.shape) dimension.size.reset();
  }
  for (TensorInfo& part : info.parts) open_sizes(part);
}

void forget(Graph& graph, bool is_main) {
  drop_repeated_declarations(graph);
  for (const Value& value : graph.values()) {
    if (!value.declaration || value.initializer || (is_main && value.is_input())) continue;
    TensorInfo info = value.declaration->info;
    if (info.is_optional || !(has_elements(info.type) || info.type == ElementType::Sequence))
      continue;
    // The writer spells out tensors and their sequences only, as opposed to a classifier's maps.
    if (!info.parts.empty() && !has_elements(info.parts[0].type)) continue;
    open_sizes(info);
    set_declared(*graph.find(value.name()), std::move(info));
  }
  for (Node& node : graph) {
    map_subgraphs(node, [](const Graph& source, const std::string& /*attribute*/) {
      Graph subgraph = copy_of(source);
      forget(subgraph, false);
      return subgraph;
    });
  }
}

}  // namespace

void declare_inferred(Graph& graph, Declare which) {
  drop_repeated_declarations(graph);
  for (Node& node : graph) {
    map_subgraphs(node, [&](const Graph& /*source*/, const std::string& attribute) {
      Graph subgraph = seeded_subgraph(node, attribute);
      for (Value* input : subgraph.inputs()) declare(*input, Declare::Existing);
      declare_inferred(subgraph, which);
      return subgraph;
    });
    infer_or_explain(node);
    for (Value* output : node.outputs()) {
      if (output) declare(*output, which);
    }
  }
  for (Value* capture : graph.captures()) declare(*capture, Declare::Existing);
  for (Value* output : graph.outputs()) {
    if (!output->producer() && !output->is_input()) declare(*output, which);
  }
}

void forget_declared_sizes(Graph& graph) { forget(graph, true); }

std::optional<std::string> infer_or_explain(const Node& node) {
  try {
    infer_node(node, Hints::Used);
    return std::nullopt;
  } catch (const Error& error) {
    for (Value* output : node.outputs()) {
      if (output) output->facts = output->declaration ? Facts::of(declared_info(*output)) : Facts();
    }
    return error.what();
  }
}

Graph seeded_subgraph(const Node& node, const std::string& attribute) {
  Graph subgraph = copy_of(*node.attributes.required<GraphPtr>(attribute));
  seed_facts(subgraph);
  const std::vector<Facts> inputs =
      subgraph.inputs().empty() ? std::vector<Facts>() : facts_of_subgraph_inputs(node, attribute);
  for (size_t i = 0; i < std::min(inputs.size(), subgraph.inputs().size()); ++i) {
    if (inputs[i].type != ElementType::Undefined) subgraph.inputs()[i]->facts = inputs[i];
  }
  const CaptureRange captures = captures_of(node, attribute);
  for (size_t i = 0; i < captures.count; ++i)
    subgraph.captures()[i]->facts = node.operands()[captures.first + i]->facts;
  return subgraph;
}

}  // namespace kerf

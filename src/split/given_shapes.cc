#include "split/given_shapes.h"

#include <algorithm>

#include "base/fail.h"
#include "base/text.h"
#include "passes/infer.h"
#include "split/names.h"

namespace kerf::splitting {
namespace {

using AxisSizes = std::map<std::string, int64_t>;

/// Gives the inputs their shapes, and returns the sizes that their named axes get by that.
AxisSizes size_inputs(const Graph& graph, const std::map<std::string, Shape>& shapes) {
  AxisSizes sizes;
  for (const auto& [name, shape] : shapes) {
    Value& input = *graph.find(name);
    const auto axes = declared_info(input).shape.value_or(std::vector<Dimension>());
    for (size_t axis = 0; axis < std::min(axes.size(), shape.size()); ++axis) {
      if (!axes[axis].name.empty()) sizes.emplace(axes[axis].name, shape[axis]);
    }
    input.facts = Facts::of(input.facts.type, shape);
  }
  return sizes;
}

ElementType likely_type(const Node& node) {
  const ElementType type = node.input(0) ? node.input(0)->facts.type : ElementType::Undefined;
  return type == ElementType::Undefined ? ElementType::Float32 : type;
}

void fill_in(Value& value, const TensorInfo& given, const AxisSizes& sizes) {
  Facts& facts = value.facts;
  if (facts.type == ElementType::Undefined)
    facts.type = given.type == ElementType::Undefined ? likely_type(*value.producer()) : given.type;
  if (!given.shape) return;
  if (!facts.dims) facts.dims = unknown_dims(given.shape->size());
  for (size_t axis = 0; axis < std::min(facts.dims->size(), given.shape->size()); ++axis) {
    Dim& size = (*facts.dims)[axis];
    if (size.is_number() || size.to_string() != "?") continue;
    const Dimension& stated = (*given.shape)[axis];
    size = sizes.contains(stated.name) ? Dim(sizes.at(stated.name)) : to_dim(stated);
  }
}

void check_given(const Value& value, const TensorInfo& given) {
  if (!contradicts(given, value.facts)) return;
  TensorInfo typed = given;
  if (typed.type == ElementType::Undefined) typed.type = value.facts.type;
  fail(ErrorCode::InvalidInput, "{} is given as {}, but it is {}; correct that, or leave it out",
       quote(given.name), printable(describe(typed)), printable(value.facts.describe()));
}

}  // namespace

bool contradicts(const TensorInfo& declared, const Facts& facts) {
  const Facts hint = Facts::of(declared);
  return (hint.type != ElementType::Undefined && hint.type != facts.type) ||
         (hint.dims && facts.dims && !may_match(*hint.dims, *facts.dims));
}

Graph infer_with_given_shapes(const ModelDefinition& model, std::span<const TensorInfo> given,
                              const std::map<std::string, Shape>& input_shapes) {
  Graph graph = seeded_copy(model.graph);
  const AxisSizes sizes = size_inputs(graph, input_shapes);
  std::unordered_map<const Value*, const TensorInfo*> given_for;
  for (const TensorInfo& info : given) {
    const Value* value = find_tensors(graph, info.name).front();
    if (!value->producer()) {
      fail(ErrorCode::InvalidInput,
           "{} is an input or a weight, and no node's result; `kerf convert --shape` changes the "
           "shape of an input",
           quote(info.name));
    }
    given_for[value] = &info;
  }
  for (const Node& node : graph.nodes()) {
    infer_node(node, Hints::Used);
    for (Value* output : node.outputs()) {
      if (!given_for.contains(output)) continue;
      fill_in(*output, *given_for.at(output), sizes);
      // Sample sizes are no part of the model, so what is given need not agree with them.
      if (input_shapes.empty()) check_given(*output, *given_for.at(output));
    }
  }
  return graph;
}

}  // namespace kerf::splitting

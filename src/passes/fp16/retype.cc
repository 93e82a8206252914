#include "passes/fp16/retype.h"

#include <algorithm>

#include "ops/versions.h"
#include "passes/opset/ir_version.h"
#include "passes/subgraphs.h"
#include "passes/surgery.h"
#include "tensor/convert.h"

namespace kerf::fp16 {
namespace {

WeightPtr halved_weight(const WeightPtr& weight) {
  return Weight::derived(
      ElementType::Float16, weight->shape(), "float16", {weight},
      [](const std::vector<Tensor>& sources) { return convert(sources[0], ElementType::Float16); });
}

Attribute cast_target(bool is_half) {
  return {"to", static_cast<int64_t>(is_half ? ElementType::Float16 : ElementType::Float32)};
}

/// The attributes of a node that computes in float16.
Attributes halved_attributes(const Node& node) {
  if (node.is("Cast")) return {cast_target(true)};
  if (!node.is("ConstantOfShape")) return node.attributes;
  const WeightPtr zero = Weight::of(Tensor::of<float>({1}, {0}));
  return {{"value", halved_weight(node.attributes.find<WeightPtr>("value").value_or(zero))}};
}

/// Builds the new graphs. A float32 tensor may come to exist in both precisions.
class Retyping {
 public:
  Retyping(const Flow& flow, const NodeSet& halved, int64_t opset)
      : flow_(flow), halved_(halved), names_(flow.model()), opset_(opset) {}

  Graph build(const Graph& source, bool halves_interface) {
    Graph graph;
    graph.name = source.name;
    graph.other_fields = source.other_fields;
    scopes_.push_back(&graph);
    for (const Value& value : source.values()) {
      if (flow_.source(&value) != &value) continue;
      Forms& forms = forms_[&value] = {.depth = scopes_.size() - 1};
      const bool is_boundary = value.is_input() || value.is_output();
      if (is_boundary) forms.named = halves_interface && is_float32(&value) && !value.initializer;
      if (value.initializer && !stored_floats(&value))
        define(&value, false)->initializer = value.initializer;
    }
    for (const Value* input : source.inputs()) {
      const bool is_half = *forms_.at(input).named;
      graph.add_input(input->initializer ? read(input, is_half) : define(input, is_half));
    }
    for (const Node& node : source.nodes()) {
      if (!stored_floats(node.output())) add(node);
    }
    for (const Value* output : source.outputs()) {
      const Value* origin = flow_.source(output);
      Value* result = read(origin, origin == output && *forms_.at(output).named);
      if (origin != output) result->declaration = output->declaration;
      graph.add_output(result);
    }
    scopes_.pop_back();
    return graph;
  }

 private:
  /// The forms that a tensor has so far, in the graph that defines it.
  struct Forms {
    size_t depth = 0;
    /// Whether the form that has the tensor's name is the float16 one. The first gets it, unless
    /// the tensor is an input or an output.
    std::optional<bool> named = {};
    Value* original = nullptr;
    Value* half = nullptr;

    Value*& of(bool is_half) { return is_half ? half : original; }
  };

  Value* define(const Value* value, bool is_half) {
    Forms& forms = forms_.at(value);
    forms.named = forms.named.value_or(is_half);
    const bool keeps_name = *forms.named == is_half;
    Value* form = forms.of(is_half) = scopes_[forms.depth]->value(
        keeps_name ? value->name() : names_.fresh(value->name() + (is_half ? "_fp16" : "_fp32")));
    if (keeps_name && value->declaration) {
      form->declaration = value->declaration;
      if (is_half) {
        form->declaration->encoded.clear();
        form->declaration->info.type = ElementType::Float16;
      }
    }
    return form;
  }

  /// Makes the form that a tensor lacks, from its stored elements or from the other.
  void derive(const Value* value, bool is_half) {
    Forms& forms = forms_.at(value);
    Graph& graph = *scopes_[forms.depth];
    Value* form = define(value, is_half);
    WeightPtr weight = stored_floats(value);
    if (!weight) {
      graph.append({.op_type = "Cast",
                    .attributes = {cast_target(is_half)},
                    .opset = opset_,
                    .name = names_.fresh(value->name() + "/Cast")},
                   {&forms.of(!is_half), 1}, {&form, 1});
      return;
    }
    if (is_half) weight = halved_weight(weight);
    if (!value->producer()) {
      form->initializer = weight;
      return;
    }
    Operation constant = *value->producer();
    if (is_half) constant.attributes = {{"value", weight}};
    if (forms.of(!is_half)) constant.name = names_.fresh(form->name() + "/Constant");
    graph.append(std::move(constant), {}, {&form, 1});
  }

  /// The form of a tensor, as the graph that is being built sees it.
  Value* read(const Value* value, bool is_half) {
    if (!value) return nullptr;
    Forms& forms = forms_.at(value);
    if (!forms.of(is_half)) derive(value, is_half);
    Value* form = forms.of(is_half);
    for (size_t depth = forms.depth + 1; depth < scopes_.size(); ++depth) {
      Graph& inner = *scopes_[depth];
      if (!inner.find(form->name())) inner.add_capture(inner.value(form->name()));
      form = inner.find(form->name());
    }
    return form;
  }

  /// Whether the tensor was computed as float16, as opposed to cast to it.
  bool is_computed_as_half(const Value* value) const {
    if (!is_float32(value) || stored_floats(value)) return false;
    if (value->is_input()) return *forms_.at(value).named;
    const Node* producer = value->producer();
    if (!halved_.contains(producer)) return false;
    const auto position = std::ranges::find(producer->outputs(), value);
    return can_halve_output(*producer, position - producer->outputs().begin());
  }

  void add(const Node& node) {
    const bool is_half = halved_.contains(&node);
    Operation operation = node;
    operation.origins.clear();
    if (node.domain.empty()) operation.opset = opset_;
    if (is_half) operation.attributes = halved_attributes(node);
    std::vector<Value*> captures;
    map_subgraphs(operation, [&](const Graph& subgraph, const std::string& /*attribute*/) {
      Graph inner = build(subgraph, false);
      for (const Value* capture : inner.captures())
        captures.push_back(scopes_.back()->find(capture->name()));
      return inner;
    });
    std::vector<Value*> inputs;
    for (size_t i = 0; i < node.inputs().size(); ++i) {
      const Value* input = flow_.input(node, i);
      const bool takes_any =
          takes_either_precision(node) || (node.is("Cast") && !stored_floats(input));
      inputs.push_back(read(
          input, takes_any ? is_computed_as_half(input) : is_half && can_halve_input(node, i)));
    }
    std::vector<Value*> outputs;
    for (const Value* output : node.outputs())
      outputs.push_back(output ? define(output, is_computed_as_half(output)) : nullptr);
    scopes_.back()->append(std::move(operation), inputs, outputs, captures);
  }

  const Flow& flow_;
  const NodeSet& halved_;
  surgery::Names names_;
  int64_t opset_;
  /// The graph that is being built, after those around it.
  std::vector<Graph*> scopes_;
  std::unordered_map<const Value*, Forms> forms_;
};

}  // namespace

ModelDefinition retype(const Flow& flow, const NodeSet& halved, bool halves_interface) {
  ModelDefinition model{.header = flow.model().header, .graph = {}};
  // A model with operators of other domains only needs this one for its Casts.
  if (halves_interface && imported_version(model.header.opsets, "") == 0)
    model.header.opsets.push_back({.domain = "", .version = oldest_opset()});
  model.graph = Retyping(flow, halved, imported_version(model.header.opsets, ""))
                    .build(flow.model().graph, halves_interface);
  model.header.ir_version = std::max(model.header.ir_version, lowest_ir_version(model));
  return model;
}

}  // namespace kerf::fp16

#include "transform/quantize/prepare.h"

#include <algorithm>
#include <array>

#include "base/fail.h"
#include "format/stored_weight.h"
#include "ops/shape_rules.h"
#include "passes/cost.h"
#include "passes/infer.h"
#include "passes/match.h"
#include "passes/model_pass.h"
#include "passes/opset/change_opset.h"
#include "passes/recipes.h"
#include "passes/rewrite.h"
#include "passes/surgery.h"
#include "providers/cpu/narrow_floats.h"
#include "tensor/types.h"
#include "transform/optimize/optimizer.h"
#include "transform/quantize/layers.h"

namespace kerf::quantizer {
namespace {

/// Some exporters list every weight as an input. Other defaults stay the caller's to override.
bool is_listed_weight(const Value& input) {
  return input.initializer && is_floating(input.initializer->type()) &&
         std::ranges::any_of(input.uses(), [](const Use& use) {
           if (use.node->is("Gather")) return use.operand == 0;
           return use.operand > 0 && (is_linear(*use.node) || use.node->is("BatchNormalization"));
         });
}

bool is_external(const WeightPtr& weight) {
  const auto* stored = dynamic_cast<const StoredWeight*>(weight.get());
  return stored && stored->record().encoding == StoredWeight::Encoding::External;
}

/// Rewriting changes the names of results, and keeps those of nodes.
void name_layers(Graph& graph, const GraphPlace& /*place*/) {
  std::unordered_set<std::string> taken;
  for (const Node& node : graph.nodes()) taken.insert(node.name);
  for (Node& node : graph) {
    if (node.name.empty() && is_linear(node) && taken.insert(node.label()).second)
      node.name = node.label();
  }
}

bool make_gemm_plain(const Node& node, Patch& patch) {
  if (!node.is("Gemm") || !match::is_float32(node.output())) return false;
  const WeightPtr& weights = node.input(1)->facts.constant;
  if (!weights || weights->shape().size() != 2) return false;
  const bool transposes_weights = node.attributes.flag("transB");
  const bool transposes_data = node.attributes.flag("transA");
  const float alpha = node.attributes.real("alpha", 1);
  const float beta = node.attributes.real("beta", 1);
  const int64_t columns = weights->shape()[transposes_weights ? 0 : 1];
  Value* addend = node.input(2);
  auto bias = match::channel_numbers(addend, 2, 1, columns);
  // The result has the rank of the data, which from opset 29 on may be any.
  const std::optional<Dims>& dims = node.output()->facts.dims;
  if (transposes_data && !dims) return false;
  if (!transposes_data && alpha == 1 && beta == 1 &&
      (!addend || (bias && addend->facts.shape() == Shape{columns}))) {
    return false;
  }

  std::vector<Value*> inputs = {node.input(0), node.input(1)};
  if (const size_t rank = dims ? dims->size() : 0; transposes_data && rank > 1) {
    Shape order = ops::all_axes(rank);
    std::swap(order[rank - 2], order.back());
    inputs[0] = patch.add({.op_type = "Transpose", .attributes = {{"perm", order}}}, {inputs[0]});
  }
  if (alpha != 1) inputs[1] = patch.constant(recipes::multiply(weights, recipes::scalar(alpha)));
  if (bias) {
    for (float& number : *bias) number *= beta;
    inputs.push_back(patch.constant(recipes::floats(*bias)));
  }
  Value* product = patch.add({.op_type = "Gemm",
                              .attributes = {{"transB", int64_t{transposes_weights}}},
                              .name = node.name},
                             inputs);
  if (!addend || bias || beta == 0) return patch.replace_with(product);
  if (beta != 1)
    addend = patch.add({.op_type = "Mul"}, {addend, patch.constant(recipes::scalar(beta))});
  return patch.replace_with(patch.add({.op_type = "Add"}, {product, addend}));
}

void widen(Graph& graph, const GraphPlace& /*place*/) {
  const auto is_narrow_weight = [](const Value& value) {
    const WeightPtr& weight = value.facts.constant;
    return weight && is_narrow_float(weight->type()) && weight->shape().size() > 1;
  };
  if (std::ranges::none_of(graph.values(), is_narrow_weight)) return;
  infer(graph, Hints::Used);
  cpu::widen_narrow_floats(graph);
}

}  // namespace

ModelDefinition with_plain_layers(const ModelDefinition& model) {
  ModelDefinition result = surgery::inlined(model, &is_listed_weight);
  if (!result.header.has_external_data && std::ranges::any_of(weights_of(model.graph), is_external))
    result.header.has_external_data = true;
  return apply_to_graphs(result, &name_layers);
}

ModelDefinition prepared(ModelDefinition model, int64_t least_opset) {
  if (imported_version(model.header.opsets, "") < least_opset) {
    model = with_context([&] { return fmt::format("quantizing needs opset {}", least_opset); },
                         [&] { return change_opset(model, least_opset); });
  }
  OptimizeReport ignored;
  const ModelPtr optimized =
      optimize_model(std::make_shared<const ModelDefinition>(apply_to_graphs(model, &widen)),
                     {.verify = {.enabled = false}}, ignored);
  return apply_to_graphs(*optimized, [](Graph& graph, const GraphPlace& /*place*/) {
    rewrite(graph, std::array{make_gemm_plain}, try_infer_node);
  });
}

}  // namespace kerf::quantizer

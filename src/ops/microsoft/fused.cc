// ONNX Runtime's fusions, spelled out again. The CPU provider then makes its own.

#include "ops/microsoft/counting.h"
#include "ops/microsoft/refusals.h"
#include "ops/registry.h"
#include "ops/shape_rules.h"

namespace kerf::ops {
namespace {

using ValueList = std::vector<Value*>;

Value* add_if_given(Composer& parts, Value* value, Value* addend) {
  return addend ? parts.add("Add", {value, addend}) : value;
}

/// The attributes that belong to the layer, and not to its activation.
Attributes layer_attributes(const Composer& parts) {
  Attributes kept;
  for (const Attribute& attribute : parts.attributes()) {
    if (!attribute.name.starts_with("activation")) kept.add(attribute);
  }
  return kept;
}

ValueList fused_conv(Composer& parts) {
  Value* sums =
      parts.add("Conv", {parts.input(0), parts.input(1), parts.input(2)}, layer_attributes(parts));
  sums = add_if_given(parts, sums, parts.input(3));
  if (!parts.attributes().has("activation")) return {sums};

  const std::string activation = parts.attributes().text("activation", "");
  const auto count = parts.attributes().choice<size_t>("activation", {{"Relu", 0},
                                                                      {"Tanh", 0},
                                                                      {"Sigmoid", 0},
                                                                      {"HardSwish", 0},
                                                                      {"LeakyRelu", 1},
                                                                      {"HardSigmoid", 2},
                                                                      {"Clip", 2}});
  if (count == 0) return {parts.add(activation, {sums})};
  const auto given = parts.attributes().required<std::vector<float>>("activation_params");
  if (given.size() != count) {
    fail(ErrorCode::InvalidModel, "its activation {} takes {} parameters, not {}",
         quote(activation), count, given.size());
  }
  if (activation == "Clip") {
    Value* weights = parts.input(1);
    return {parts.add("Clip",
                      {sums, parts.number(given[0], weights), parts.number(given[1], weights)})};
  }
  Attributes parameters = {{"alpha", given[0]}};
  if (count == 2) parameters.add({"beta", given[1]});
  return {parts.add(activation, {sums}, parameters)};
}

ValueList fused_gemm(Composer& parts) {
  Value* sums =
      parts.add("Gemm", {parts.input(0), parts.input(1), parts.input(2)}, layer_attributes(parts));
  if (!parts.attributes().has("activation")) return {sums};
  const std::string activation = parts.attributes().text("activation", "");
  const std::initializer_list<std::string_view> known = {
      "Elu",     "HardSigmoid", "LeakyRelu", "Relu", "Selu",
      "Sigmoid", "Softplus",    "Softsign",  "Tanh", "ThresholdedRelu"};
  if (std::ranges::count(known, activation) == 0) refuse("activation", activation);
  Attributes parameters;
  for (const std::string name : {"alpha", "beta", "gamma"}) {
    if (const auto value = parts.attributes().find<float>("activation_" + name))
      parameters.add({name, *value});
  }
  return {parts.add(activation, {sums}, parameters)};
}

ValueList fused_matmul(Composer& parts) {
  accept_attributes(parts.node(), {"alpha", "transA", "transB", "transBatchA", "transBatchB"});
  const auto operand = [&](size_t input, const std::string& letter) {
    const bool swaps = parts.attributes().flag("trans" + letter);
    const bool rotates = parts.attributes().flag("transBatch" + letter);
    if ((!swaps && !rotates) || parts.inputs().rank(input) < 2) return parts.input(input);
    Shape order = all_axes(parts.inputs().rank(input));
    if (rotates) std::rotate(order.begin(), order.begin() + 1, order.end() - 1);
    if (swaps) std::iter_swap(order.end() - 2, order.end() - 1);
    return parts.add("Transpose", {parts.input(input)}, {{"perm", order}});
  };
  Value* product = parts.add("MatMul", {operand(0, "A"), operand(1, "B")});
  const float alpha = parts.attributes().real("alpha", 1);
  return {alpha == 1 ? product : parts.add("Mul", {product, parts.number(alpha, parts.input(1))})};
}

/// GELU of the first input, plus the second if there is one.
Composition biased_gelu(const std::string& approximation) {
  return [=](Composer& parts) -> ValueList {
    accept_attributes(parts.node(), {});
    return {parts.add("Gelu", {add_if_given(parts, parts.input(0), parts.input(1))},
                      {{"approximate", approximation}})};
  };
}

ValueList quick_gelu(Composer& parts) {
  accept_attributes(parts.node(), {"alpha"});
  const Attributes alpha = {{"alpha", parts.attributes().real("alpha", 1.702F)}};
  const Operation swish{.op_type = "Swish", .attributes = alpha, .opset = 24};
  return parts.add(swish, {parts.input(0)}, 1);
}

Attributes epsilon_of(const Composer& parts) {
  return {{"epsilon", parts.attributes().real("epsilon", 1e-12F)}};
}

/// The bias comes first, as it does in the epilogue of the layer that computes the input.
Value* skip_sum(Composer& parts, Value* bias) {
  accept_attributes(parts.node(), {"epsilon"});
  return parts.add("Add", {add_if_given(parts, parts.input(0), bias), parts.input(1)});
}

ValueList skip_layer_normalization(Composer& parts) {
  Value* sum = skip_sum(parts, parts.input(4));
  const bool wants_moments = parts.wants_output(1) || parts.wants_output(2);
  ValueList outputs = parts.add({.op_type = "LayerNormalization", .attributes = epsilon_of(parts)},
                                {sum, parts.input(2), parts.input(3)}, wants_moments ? 3 : 1);
  outputs.resize(3);
  outputs.push_back(sum);
  return outputs;
}

ValueList skip_simplified_layer_normalization(Composer& parts) {
  Value* sum = skip_sum(parts, parts.input(3));
  return {parts.add("RMSNormalization", {sum, parts.input(2)}, epsilon_of(parts)), nullptr, nullptr,
          sum};
}

ValueList embed_layer_normalization(Composer& parts) {
  enum Input : size_t { Ids, SegmentIds, Words, Places, Segments, Gamma, Beta, Mask, Positions };
  accept_attributes(parts.node(), {"epsilon", "mask_index_type"});
  if (!parts.input(Words) || !parts.input(Places) || !parts.input(Gamma) ||
      !parts.input(SegmentIds) != !parts.input(Segments)) {
    fail(ErrorCode::InvalidModel,
         "an embedding, its ids or gamma is missing; export the model again");
  }
  Value* positions = parts.input(Positions);
  if (!positions) positions = count_to(parts, size_of(parts, parts.input(Ids), 1));
  Value* sum = parts.add("Add", {parts.add("Gather", {parts.input(Words), parts.input(Ids)}),
                                 parts.add("Gather", {parts.input(Places), positions})});
  if (parts.input(Segments)) {
    sum = parts.add("Add",
                    {sum, parts.add("Gather", {parts.input(Segments), parts.input(SegmentIds)})});
  }
  Value* normalized = parts.add("LayerNormalization", {sum, parts.input(Gamma), parts.input(Beta)},
                                epsilon_of(parts));

  // The mask's index is the number of its ones, or 0 without a mask.
  Value* mask = parts.input(Mask);
  Value* ones = mask ? parts.add("Equal", {mask, parts.number(1, mask)})
                     : parts.add("Less", {parts.input(Ids), parts.input(Ids)});
  Value* index = parts.add("ReduceSum", {parts.cast(ones, ElementType::Int32), parts.integers({1})},
                           {{"keepdims", int64_t{0}}});
  return {normalized, index, sum};
}

}  // namespace

void register_microsoft_fused(Registry& registry) {
  registry.add_composite({kMicrosoftDomain, "FusedConv", 2, 4}, fused_conv);
  registry.add_composite({kMicrosoftDomain, "FusedGemm", 2, 3}, fused_gemm);
  registry.add_composite({kMicrosoftDomain, "FusedMatMul", 2, 2}, fused_matmul);
  registry.add_composite({kMicrosoftDomain, "Gelu", 1, 1}, biased_gelu("none"));
  registry.add_composite({kMicrosoftDomain, "BiasGelu", 2, 2}, biased_gelu("none"));
  registry.add_composite({kMicrosoftDomain, "FastGelu", 1, 2}, biased_gelu("tanh"));
  registry.add_composite({kMicrosoftDomain, "QuickGelu", 1, 1}, quick_gelu);
  registry.add_composite({kMicrosoftDomain, "SkipLayerNormalization", 3, 5},
                         skip_layer_normalization);
  registry.add_composite({kMicrosoftDomain, "SkipSimplifiedLayerNormalization", 3, 4},
                         skip_simplified_layer_normalization);
  registry.add_composite({kMicrosoftDomain, "EmbedLayerNormalization", 1, 9},
                         embed_layer_normalization);
}

}  // namespace kerf::ops

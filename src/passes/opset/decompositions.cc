#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "passes/opset/rules.h"

// The spellings are those of PyTorch's exporter where it has one, since runtimes fuse those again.
namespace kerf::opset {
namespace {

Value* with_number(Draft& draft, const std::string& op_type, Value* value, double number) {
  return draft.add(op_type, {value, draft.number(number, value)});
}

Value* gelu_of(Draft& draft, Value* x) {
  Value* curve = nullptr;
  if (draft.attributes().choice<bool>("approximate", {{"none", false}, {"tanh", true}})) {
    Value* cube = draft.add("Mul", {x, draft.add("Mul", {x, x})});
    Value* sum = draft.add("Add", {x, with_number(draft, "Mul", cube, 0.044715)});
    curve = draft.add("Tanh", {with_number(draft, "Mul", sum, std::sqrt(2 / std::numbers::pi))});
  } else {
    curve = draft.add("Erf", {with_number(draft, "Div", x, std::numbers::sqrt2)});
  }
  return with_number(draft, "Mul", draft.add("Mul", {x, with_number(draft, "Add", curve, 1)}), 0.5);
}

Values gelu(Draft& draft) { return {draft.narrowed(gelu_of(draft, draft.widened(0)), 0)}; }

Values gated_gelu(Draft& draft) {
  Value* gate = gelu_of(draft, draft.widened(0));
  return {draft.narrowed(draft.add("Mul", {gate, draft.widened(1)}), 0)};
}

Values swish(Draft& draft) {
  const float alpha = draft.attributes().real("alpha", 1);
  Value* x = draft.input(0);
  Value* scaled = alpha == 1 ? x : with_number(draft, "Mul", x, alpha);
  return {draft.add("Mul", {x, draft.add("Sigmoid", {scaled})})};
}

Values gated_swish(Draft& draft) { return {draft.add("Mul", {swish(draft)[0], draft.input(1)})}; }

Values hard_swish(Draft& draft) {
  Value* gate = draft.add("HardSigmoid", {draft.input(0)}, {{"alpha", 1.0F / 6}, {"beta", 0.5F}});
  return {draft.add("Mul", {draft.input(0), gate})};
}

Values mish(Draft& draft) {
  Value* x = draft.input(0);
  return {draft.add("Mul", {x, draft.add("Tanh", {draft.add("Softplus", {x})})})};
}

Values celu(Draft& draft) {
  const float alpha = draft.attributes().real("alpha", 1);
  if (alpha <= 0) refuse("an alpha that is not positive needs opset 12");
  Value* unit = draft.add("Elu", {with_number(draft, "Div", draft.widened(0), alpha)});
  return {draft.narrowed(with_number(draft, "Mul", unit, alpha), 0)};
}

Values thresholded_relu(Draft& draft) {
  Value* x = draft.input(0);
  Value* passes = with_number(draft, "Greater", x, draft.attributes().real("alpha", 1));
  return {draft.add("Where", {passes, x, draft.number(0, x)})};
}

/// Not the negation of the opposite test, which would be true for NaN.
Values or_equal(Draft& draft) {
  const Values operands = {draft.input(0), draft.input(1)};
  Value* strict = draft.add(draft.node().is("LessOrEqual") ? "Less" : "Greater", operands);
  return {draft.add("Or", {strict, draft.add("Equal", operands)})};
}

Values cast_like(Draft& draft) {
  draft.rename("Cast", draft.node().opset);
  draft.set({"to", static_cast<int64_t>(draft.type(1))});
  draft.keep_inputs(1);
  return draft.emit();
}

Values constant_of_shape(Draft& draft) {
  const std::optional<WeightPtr> value = draft.attributes().find<WeightPtr>("value");
  const Tensor element = value ? (*value)->values().reshaped({}) : Tensor::of<float>({}, {0});
  return {draft.add("Expand", {draft.constant(element), draft.input(0)})};
}

Values trilu(Draft& draft) {
  Value* x = draft.input(0);
  Value* rows = draft.unsqueeze(draft.positions_on(x, -2), {1});
  Value* diagonals = draft.add("Sub", {draft.positions_on(x, -1), rows});
  const char* beyond = draft.attributes().flag("upper", true) ? "Less" : "Greater";
  Value* cleared =
      draft.add(beyond, {diagonals, draft.input(1) ? draft.input(1) : draft.integer(0)});
  if (draft.type(0) == ElementType::Bool)
    return {draft.add("And", {draft.add("Not", {cleared}), x})};
  return {draft.add("Where", {cleared, draft.number(0, x), x})};
}

Values layer_normalization(Draft& draft) {
  const int64_t axis = draft.attributes().integer("axis", -1);
  if (axis < -1) draft.from_start(axis);  // Refuses an axis that the input lacks.
  const Shape axes = count_up(axis, axis < 0 ? 0 : draft.rank(0));
  const auto mean_of = [&](Value* value) {
    return draft.add("ReduceMean", {value, draft.integers(axes)});
  };
  Value* x = draft.widened(0);
  Value* mean = draft.node().is("LayerNormalization") ? mean_of(x) : nullptr;
  if (mean) x = draft.add("Sub", {x, mean});
  Value* variance = mean_of(with_number(draft, "Pow", x, 2));
  const float epsilon = draft.attributes().real("epsilon", 1e-5F);
  Value* deviation = draft.add("Sqrt", {with_number(draft, "Add", variance, epsilon)});
  Value* result = draft.add("Div", {x, deviation});
  if (draft.type(0) == ElementType::Float64 || draft.type(1) == ElementType::Float64)
    result = draft.cast(result, draft.type(1));
  result = draft.add("Mul", {result, draft.widened(1)});
  if (draft.input(2)) result = draft.add("Add", {result, draft.widened(2)});

  Values outputs = {draft.narrowed(result, 1)};
  const auto stash_type = static_cast<ElementType>(draft.attributes().integer("stash_type", 1));
  for (Value* statistic : {mean, draft.add("Reciprocal", {deviation})}) {
    if (statistic) outputs.push_back(draft.cast(statistic, stash_type));
  }
  return outputs;
}

/// Before opset 21, the scales and biases are those of groups, and not of channels.
Values group_normalization(Draft& draft) {
  const auto groups = draft.attributes().required<int64_t>("num_groups");
  const bool scales_groups = draft.node().opset < 21;
  Value* x = draft.widened(0);
  const auto for_each_group = [&](double number) {
    return draft.add("Expand", {draft.number(number, x), draft.integers({groups})});
  };
  Value* result = draft.add("InstanceNormalization",
                            {draft.add("Reshape", {x, draft.integers({0, groups, -1})}),
                             scales_groups ? draft.widened(1) : for_each_group(1),
                             scales_groups ? draft.widened(2) : for_each_group(0)},
                            {{"epsilon", draft.attributes().real("epsilon", 1e-5F)}});
  result = draft.add("Reshape", {result, draft.add("Shape", {x})});
  if (!scales_groups) {
    const Shape others = count_up(1, draft.rank(0) - 1);
    const auto by_channel = [&](size_t input) {
      return others.empty() ? draft.widened(input) : draft.unsqueeze(draft.widened(input), others);
    };
    result = draft.add("Add", {draft.add("Mul", {result, by_channel(1)}), by_channel(2)});
  }
  return {draft.narrowed(result, 0)};
}

constexpr int64_t kNever = std::numeric_limits<int64_t>::max();

constexpr auto kDecompositions = std::to_array<Decomposition>({
    {"CastLike", 15, cast_like},
    {"Celu", 12, celu},
    {"ConstantOfShape", 9, constant_of_shape},
    {"GeGLU", 29, gated_gelu},
    {"Gelu", 20, gelu},
    {"GreaterOrEqual", 12, or_equal},
    // The version of opset 18 is deprecated, and ONNX's checker rejects it.
    {"GroupNormalization", 21, group_normalization},
    {"HardSwish", 14, hard_swish},
    {"LayerNormalization", 17, layer_normalization},
    {"LessOrEqual", 12, or_equal},
    {"Mish", 18, mish},
    {"RMSNormalization", 23, layer_normalization},
    // ONNX Runtime's optimizer writes it into the default domain.
    {"SimplifiedLayerNormalization", kNever, layer_normalization},
    {"SwiGLU", 28, gated_swish},
    {"Swish", 24, swish},
    {"ThresholdedRelu", 10, thresholded_relu},
    {"Trilu", 14, trilu},
});

}  // namespace

std::span<const Decomposition> layer_decompositions() { return kDecompositions; }

}  // namespace kerf::opset

#include <algorithm>
#include <array>
#include <cmath>

#include "passes/opset/rules.h"
#include "tensor/types.h"

namespace kerf::opset {
namespace {

constexpr std::array<const char*, 2> kBounds = {"min", "max"};

Values clip_up(Draft& draft) {
  for (size_t i = 0; i < kBounds.size(); ++i) {
    if (const auto bound = draft.attributes().find<float>(kBounds[i]))
      draft.set_input(1 + i, draft.number(*bound, draft.input(0)));
    draft.remove({kBounds[i]});
  }
  return draft.emit();
}

Values clip_down(Draft& draft) {
  // Where the bounds cross, the upper one wins.
  float ceiling = std::numeric_limits<float>::infinity();
  for (const size_t i : {1, 0}) {
    if (draft.lacks(1 + i)) continue;
    ceiling = std::min(ceiling, static_cast<float>(draft.constant_reals(1 + i, "bound")[0]));
    draft.set({kBounds[i], ceiling});
  }
  draft.keep_inputs(1);
  return draft.emit();
}

Values variadic_down(Draft& draft) {
  for (size_t i = 1; i < draft.inputs().size(); ++i) {
    if (draft.inputs().dims(i) != draft.inputs().dims(0)) refuse("broadcasting needs opset 8");
  }
  return draft.emit();
}

Values gemm_bias_down(Draft& draft) {
  if (!draft.input(2)) draft.set_input(2, draft.unsqueeze(draft.number(0, draft.input(0)), {0}));
  return draft.emit();
}

Values gemm_rank_down(Draft& draft) {
  const int64_t rank = draft.rank(0);
  if (rank == 2) return draft.emit();
  if (!is_floating(draft.type(0))) refuse("integers with other than two axes need opset 29");
  const auto operand = [&](size_t input, std::string_view transposes) {
    Shape order = count_up(0, draft.rank(input));
    if (order.size() < 2 || !draft.attributes().flag(transposes)) return draft.widened(input);
    std::swap(order[order.size() - 2], order.back());
    return draft.transpose(draft.widened(input), order);
  };
  const auto scaled = [&](Value* value, std::string_view name) {
    const float factor = draft.attributes().real(name, 1);
    return factor == 1 ? value : draft.add("Mul", {value, draft.number(factor, value)});
  };
  Value* result =
      scaled(draft.add("MatMul", {operand(0, "transA"), operand(1, "transB")}), "alpha");
  if (draft.input(2) && draft.attributes().real("beta", 1) != 0)
    result = draft.add("Add", {result, scaled(draft.widened(2), "beta")});
  return {draft.narrowed(result, 0)};
}

Values mod_down(Draft& draft) {
  if (!draft.attributes().flag("fmod") && is_floating(draft.type(0)))
    refuse("a floored remainder of floats needs opset 28");
  return draft.emit();
}

Values batch_normalization_spatial_up(Draft& draft) {
  if (!draft.attributes().flag("spatial", true)) refuse("opset 9 dropped 'spatial=0'");
  draft.remove({"spatial"});
  return draft.emit();
}

Values batch_normalization_inference(Draft& draft) {
  const auto statistics = draft.node().outputs().subspan(1);
  if (draft.attributes().flag("training_mode") || std::ranges::any_of(statistics, std::identity()))
    refuse("training differs before and after opset 14");
  return draft.emit();
}

/// The mask became bool in opset 10.
Values dropout_without_mask(Draft& draft) {
  if (draft.needs_output(1)) refuse("the type of its mask differs before and after opset 10");
  draft.keep_outputs(1);
  return draft.emit();
}

Values dropout_up(Draft& draft) {
  if (const auto ratio = draft.attributes().find<float>("ratio"))
    draft.set_input(1, draft.constant(Tensor::of<float>({}, {*ratio})));
  draft.remove({"ratio"});
  return draft.emit();
}

Values dropout_down(Draft& draft) {
  if (!draft.lacks(2) && draft.constant_integers(2, "input 'training_mode'")[0] != 0)
    refuse("training needs opset 12");
  if (!draft.lacks(1) && draft.inputs().knows_values(1))
    draft.set({"ratio", static_cast<float>(draft.inputs().real(1))});
  draft.remove({"seed"});
  draft.keep_inputs(1);
  draft.keep_outputs(1);
  // Older versions leave the mask undefined outside training.
  const Attribute kept{"value", Weight::of(Tensor::of<bool>({1}, {true}))};
  return {draft.emit()[0],
          draft.needs_output(1)
              ? draft.add("ConstantOfShape", {draft.add("Shape", {draft.input(0)})}, {kept})
              : nullptr};
}

Values constant_down(Draft& draft) {
  if (draft.attributes().has("value")) return draft.emit();
  const WeightPtr value = draft.node().output()->facts.constant;
  if (!value) refuse("its value is not known");
  draft.remove({"sparse_value", "value_float", "value_floats", "value_int", "value_ints",
                "value_string", "value_strings"});
  draft.set({"value", Weight::of(value->values())});
  return draft.emit();
}

Values cast_saturation(Draft& draft) {
  const ElementType type = draft.node().output()->facts.type;
  if ((type == ElementType::Float8E4M3FNUZ || type == ElementType::Float8E5M2FNUZ) &&
      draft.attributes().flag("saturate", true)) {
    refuse("infinities saturate to {} differently before and after opset 24", to_string(type));
  }
  return draft.emit();
}

Values quantization_axis_down(Draft& draft) {
  if (product(draft.inputs().dims(1)) != 1) refuse("a scale for each channel needs opset 13");
  draft.remove({"axis"});
  return draft.emit();
}

/// The zero point tells the type as well.
Values quantize_type_down(Draft& draft) {
  const int64_t type = draft.attributes().integer("output_dtype", 0);
  if (type != 0 && !draft.input(2)) {
    Value* zero = draft.cast(draft.integer(0), static_cast<ElementType>(type));
    draft.set_input(2, draft.add("Expand", {zero, draft.integers(draft.inputs().shape(1))}));
  }
  draft.remove({"output_dtype"});
  return draft.emit();
}

Values allow_reductions(Draft& draft, std::initializer_list<std::string_view> allowed) {
  const std::string reduction = draft.attributes().text("reduction", "none");
  if (std::ranges::count(allowed, reduction) == 0)
    refuse("the reduction {} needs a newer opset", quote(reduction));
  return draft.emit();
}

Values scatter_extremes_down(Draft& draft) {
  return allow_reductions(draft, {"none", "add", "mul"});
}

Values scatter_others_down(Draft& draft) {
  return allow_reductions(draft, {"none", "add", "mul", "max", "min"});
}

constexpr float kFirstHammingAlpha = 25.0F / 46;
constexpr float kFirstHammingBeta = 21.0F / 46;

Values hamming_up(Draft& draft) {
  draft.set({"alpha", kFirstHammingAlpha});
  draft.set({"beta", kFirstHammingBeta});
  return draft.emit();
}

Values hamming_down(Draft& draft) {
  if (draft.attributes().real("alpha", 0) != kFirstHammingAlpha ||
      draft.attributes().real("beta", 0) != kFirstHammingBeta) {
    refuse("coefficients other than 25/46 and 21/46 need opset 29");
  }
  draft.remove({"alpha", "beta"});
  return draft.emit();
}

/// Refused, so that it is spelled out: older versions take a variance that may come out negative.
Values mean_variance_down(Draft& /*draft*/) { refuse("its variance needs opset 29"); }

constexpr auto kNumericSteps = std::to_array<Step>({
    {"Max Mean Min Sum", 8, nullptr, variadic_down},
    {"BatchNormalization", 9, batch_normalization_spatial_up, nullptr},
    {"Dropout", 10, dropout_without_mask, dropout_without_mask},
    {"Clip", 11, clip_up, clip_down},
    {"Constant", 11, nullptr, constant_down},
    {"Gemm", 11, nullptr, gemm_bias_down},
    {"Constant", 12, nullptr, constant_down},
    {"Dropout", 12, dropout_up, dropout_down},
    {"DequantizeLinear QuantizeLinear", 13, nullptr, quantization_axis_down},
    {"BatchNormalization", 14, batch_normalization_inference, batch_normalization_inference},
    {"OptionalHasElement", 18, nullptr, nullptr},
    {"ScatterElements ScatterND", 18, nullptr, scatter_extremes_down},
    {"QuantizeLinear", 21, nullptr, quantize_type_down},
    {"Cast CastLike", 24, cast_saturation, cast_saturation},
    {"Mod", 28, nullptr, mod_down},
    {"Gemm", 29, nullptr, gemm_rank_down},
    {"HammingWindow", 29, hamming_up, hamming_down},
    {"MeanVarianceNormalization", 29, nullptr, mean_variance_down},
    {"ScatterElements ScatterND", 29, nullptr, scatter_others_down},
});

}  // namespace

std::span<const Step> numeric_steps() { return kNumericSteps; }

}  // namespace kerf::opset

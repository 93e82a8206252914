#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "base/fail.h"
#include "passes/match.h"
#include "providers/cpu/linear_codes.h"
#include "providers/xnnpack/lowering.h"
#include "tensor/convert.h"

namespace kerf::xnnpack {
namespace {

using Kind = kernels::Activation::Kind;

/// The order of the larger operand that is computed, so that the least is copied.
Shape order_for(const Plan& plan, const Operand& left, const Operand& right) {
  const auto claim = [&](const Operand& operand) {
    return plan.is_computed(operand) ? operand.size() : 0;
  };
  return (claim(left) >= claim(right) ? left : right).order();
}

void compute_pair(Lowering& lowering, const Operand& left, const Operand& right,
                  const Value* result, bool fuses,
                  FunctionRef<xnn_status(xnn_subgraph_t, kernels::Bounds)> define) {
  const size_t rank = result->facts.dims->size();
  std::vector<Operand> inputs = {left.with_rank(rank), right.with_rank(rank)};
  const Shape order = order_for(lowering.plan(), inputs[0], inputs[1]);
  for (Operand& input : inputs) input = lowering.plan().dense(input, order).transposed(order);
  const Target target = fuses ? fused_target(result, order) : plain_target(result, order);
  lowering.compute(inputs, target,
                   [&](xnn_subgraph_t subgraph) { return define(subgraph, target.bounds); });
}

const char* binary_objection(const Node& node) {
  if (node.inputs().size() != 2) return "it does not have two inputs";
  if (!node.is("Div")) return nullptr;
  const WeightPtr& divisor = node.input(1)->facts.constant;
  if (divisor && std::ranges::count(to_vector<float>(divisor->values()), 0.0F) == 0) return nullptr;
  return "it may divide 0 by 0, and XNNPACK turns NaN into a number";
}

void lower_binary(const Node& node, Lowering& lowering) {
  const Api& api = lowering.api();
  const Operand left = lowering.get(node.input(0));
  const Operand right = lowering.get(node.input(1));
  if (node.is("Max") || node.is("Min")) {
    return compute_pair(
        lowering, left, right, node.output(), false, [&](xnn_subgraph_t subgraph, kernels::Bounds) {
          return (node.is("Max") ? api.xnn_define_maximum2 : api.xnn_define_minimum2)(subgraph, 0,
                                                                                      1, 2, 0);
        });
  }
  const Binary binary = node.is("Mul")   ? api.xnn_define_multiply2
                        : node.is("Div") ? api.xnn_define_divide
                        : node.is("Sub") ? api.xnn_define_subtract
                                         : api.xnn_define_add2;
  combine(lowering, binary, left, right, node.output(), true);
}

const char* normalization_objection(const Node& node) {
  const bool is_fixed = std::ranges::all_of(node.inputs().subspan(1), [](const Value* input) {
    return is_constant(*input) && input->facts.has_rank(1);
  });
  const bool trains = node.outputs().size() > 1 || node.attributes.flag("training_mode");
  return is_fixed && !trains && node.input(0)->facts.dims->size() > 1
             ? nullptr
             : "its statistics are not one constant for each channel";
}

void lower_normalization(const Node& node, Lowering& lowering) {
  const auto numbers = [&](size_t input) {
    return to_vector<float>(node.input(input)->facts.constant->values());
  };
  std::vector<float> scale = numbers(1);
  std::vector<float> shift = numbers(2);
  const std::vector<float> mean = numbers(3);
  const std::vector<float> variance = numbers(4);
  for (size_t i = 0; i < scale.size(); ++i) {
    scale[i] /= std::sqrt(variance[i] + node.attributes.real("epsilon", 1e-5F));
    shift[i] -= mean[i] * scale[i];
  }
  Shape shape(node.input(0)->facts.dims->size() - 1, 1);
  shape[0] = std::ssize(scale);
  Plan& plan = lowering.plan();
  combine(lowering, plan.api().xnn_define_multiply2, lowering.get(node.input(0)),
          plan.constant(Tensor::of(shape, scale)), node.output(), false);
  combine(lowering, plan.api().xnn_define_add2, lowering.get(node.output()),
          plan.constant(Tensor::of(shape, shift)), node.output(), true);
}

/// Tries a function of one operand, on the elements in whatever order they have.
bool try_unary(const Node& node, Lowering& lowering, Definition define) {
  Target target = plain_target(node.output(), lowering.get(node.input(0)).order());
  const Operand input = lowering.arranged(node.input(0), target.order);
  target.dims = {static_cast<int64_t>(input.size())};
  return lowering.try_on_floats({input.viewed(target.dims)}, target, define);
}

const char* activation_objection(const Node& node) {
  return activation_of(node) ? nullptr : "its bounds are not constant";
}

void lower_activation(const Node& node, Lowering& lowering) {
  const Api& api = lowering.api();
  const kernels::Activation function = activation_of(node).value();
  const Operand input = lowering.get(node.input(0));
  if (const auto coding = wanted_coding(node.output()); coding && input.is_coded())
    return lowering.set(node.output(), lowering.quantized(input, *coding, function));
  const auto define = [&](xnn_subgraph_t subgraph) {
    switch (function.kind) {
      case Kind::Clamp:
        return api.xnn_define_clamp(subgraph, function.alpha, function.beta, 0, 1, 0);
      case Kind::LeakyRelu: return api.xnn_define_leaky_relu(subgraph, function.alpha, 0, 1, 0);
      case Kind::HardSwish: return api.xnn_define_hardswish(subgraph, 0, 1, 0);
      default: return api.xnn_define_sigmoid(subgraph, 0, 1, 0);
    }
  };
  const bool has_node = function.kind == Kind::Clamp || function.kind == Kind::LeakyRelu ||
                        function.kind == Kind::HardSwish || function.kind == Kind::Sigmoid;
  // Kerf's kernel serves for the others, since leaving the piece would cost two transpositions.
  if (!has_node || !try_unary(node, lowering, define))
    lowering.set(node.output(), lowering.activated(input, function));
}

const char* unary_objection(const Node& node) {
  if (node.is("Pow") && match::scalar(node.input(1), node.input(0)) != 2)
    return "its exponent is not 2";
  const float alpha = node.attributes.real("alpha", 1);
  return std::isnormal(alpha) && alpha > 0 ? nullptr : "its alpha is not positive";
}

void lower_unary(const Node& node, Lowering& lowering) {
  const Api& api = lowering.api();
  const auto unary = node.is("Abs")     ? api.xnn_define_abs
                     : node.is("Neg")   ? api.xnn_define_negate
                     : node.is("Floor") ? api.xnn_define_floor
                     : node.is("Ceil")  ? api.xnn_define_ceiling
                     : node.is("Round") ? api.xnn_define_bankers_rounding
                                        : api.xnn_define_square;
  const auto define = [&](xnn_subgraph_t subgraph) {
    if (node.is("Elu"))
      return api.xnn_define_elu(subgraph, node.attributes.real("alpha", 1), 0, 1, 0);
    return unary(subgraph, 0, 1, 0);
  };
  if (!try_unary(node, lowering, define)) fail(ErrorCode::Unsupported, "XNNPACK refuses it");
}

/// The one axis of the input along which a PRelu's slopes vary, or its rank if they do not.
std::optional<size_t> slope_axis(const Node& node) {
  const std::optional<Shape> slopes = node.input(1)->facts.shape();
  if (!slopes || !is_constant(*node.input(1))) return {};
  const size_t rank = node.input(0)->facts.dims->size();
  size_t axis = rank;
  for (size_t i = 0; i < slopes->size(); ++i) {
    if ((*slopes)[i] != 1 && std::exchange(axis, rank - slopes->size() + i) != rank) return {};
  }
  return axis;
}

const char* slope_objection(const Node& node) {
  return slope_axis(node) ? nullptr : "its slopes are not constants along one axis";
}

void lower_slopes(const Node& node, Lowering& lowering) {
  const Api& api = lowering.api();
  const Tensor slopes = widened(node.input(1)->facts.constant->values());
  refuse_nan(slopes);
  const Operand input = lowering.get(node.input(0));
  if (slopes.size() == 1) {
    return lowering.set(node.output(),
                        lowering.activated(input, {Kind::LeakyRelu, slopes.values<float>()[0]}));
  }
  const auto count = static_cast<int64_t>(slopes.size());
  Target target =
      plain_target(node.output(), order_ending_in(slope_axis(node).value(), input.shape.size()));
  target.dims = {1, 1, static_cast<int64_t>(input.size()) / count, count};
  lowering.compute({lowering.arranged(node.input(0), target.order).viewed(target.dims)}, target,
                   [&](xnn_subgraph_t subgraph) {
                     define_value(api, subgraph, Operand().viewed({count}), XNN_INVALID_VALUE_ID, 0,
                                  slopes.data());
                     return api.xnn_define_prelu(subgraph, 0, 2, 1, 0);
                   });
}

const char* coding_objection(const Node& node) {
  return cpu::fixed_codes(&node)
             ? nullptr
             : "it does not convert between float32 and 8 bits by one constant scale";
}

void lower_coding(const Node& node, Lowering& lowering) {
  const kernels::Coding coding = cpu::fixed_codes(&node).value().coding;
  Operand operand = lowering.get(node.input(0));
  if (node.is("QuantizeLinear")) operand = lowering.quantized(operand, coding);
  operand.coding.scale = coding.scale;
  operand.coding.zero = coding.zero;
  lowering.set(node.output(), operand);
}

const char* cast_objection(const Node& node) {
  return is_float(node.input(0)) ? nullptr : "its input is not of floats";
}

void lower_cast(const Node& node, Lowering& lowering) {
  const Operand rounded =
      lowering.stored_as(node.output()->facts.type, lowering.get(node.input(0)));
  lowering.set(node.output(), lowering.stored_as(ElementType::Float32, rounded));
}

constexpr auto kElementwiseRules = std::to_array<Rule>({
    {"Add Sum Sub Mul Div Max Min", binary_objection, lower_binary},
    {"BatchNormalization", normalization_objection, lower_normalization},
    {"Relu Clip LeakyRelu Sigmoid HardSigmoid HardSwish Swish Tanh Gelu Erf Exp",
     activation_objection, lower_activation},
    {"Abs Neg Floor Ceil Round Elu Pow", unary_objection, lower_unary},
    {"Cast", cast_objection, lower_cast},
    {"PRelu", slope_objection, lower_slopes},
    {"QuantizeLinear DequantizeLinear", coding_objection, lower_coding},
});

}  // namespace

void combine(Lowering& lowering, Binary binary, const Operand& left, const Operand& right,
             const Value* result, bool fuses) {
  compute_pair(lowering, left, right, result, fuses,
               [&](xnn_subgraph_t subgraph, kernels::Bounds bounds) {
                 return binary(subgraph, bounds.low, bounds.high, 0, 1, 2, 0);
               });
}

std::span<const Rule> elementwise_rules() { return kElementwiseRules; }

}  // namespace kerf::xnnpack

#include "providers/cpu/patterns.h"

#include <array>
#include <numbers>

#include "ops/bound_operator.h"
#include "ops/elementwise/activation.h"
#include "ops/integer_list.h"
#include "passes/match.h"
#include "passes/rewrite.h"
#include "providers/cpu/lowered.h"

namespace kerf::cpu {
namespace {

using kernels::Activation;
using Kind = Activation::Kind;

/// A tree of Mul and Div nodes, as a number times some tensors.
struct Product {
  double scale = 1;
  std::vector<Value*> factors;
  /// The nodes below the top one.
  std::vector<Node*> nodes;

  /// Takes apart `node`, and up to `depth` levels of the products that only it uses.
  bool expand(const Node* node, int depth) {
    if (!node || !(node->is("Mul") || node->is("Div"))) return false;
    if (node->is("Div")) {
      const std::optional<double> divisor = match::scalar(node->input(1), node->input(0));
      if (!divisor) return false;
      scale /= *divisor;
    }
    for (size_t i = 0; i < (node->is("Mul") ? 2 : 1); ++i) {
      Value* factor = node->input(i);
      if (const std::optional<double> number = match::scalar(factor, node->input(1 - i))) {
        scale *= *number;
      } else if (depth > 0 && factor->uses().size() == 1 && expand(factor->producer(), depth - 1)) {
        nodes.push_back(factor->producer());
      } else {
        factors.push_back(factor);
      }
    }
    return true;
  }
};

/// The input of `node` that is not the given number, if the other one is.
Value* besides_number(const Node* node, double number) {
  Value* found = nullptr;
  match::either_order(node, [&](Value* tensor, const Value* constant) {
    found = match::is_about(match::scalar(constant, tensor), number) ? tensor : nullptr;
    return found != nullptr;
  });
  return found;
}

/// Absorbs the nodes of 1 + Erf(x / sqrt(2)), if that is what `value` is.
bool absorb_gelu_gate(const Value* value, const Value* x, Patch& patch) {
  Node* add = match::producer(value, "Add");
  Node* erf = match::producer(besides_number(add, 1), "Erf");
  Product argument;
  if (!erf || !argument.expand(erf->input(0)->producer(), 0) || argument.factors.size() != 1 ||
      argument.factors[0] != x || !match::is_about(argument.scale, 1 / std::numbers::sqrt2)) {
    return false;
  }
  for (Node* node : {erf->input(0)->producer(), erf, add}) patch.absorb(node);
  return true;
}

/// The one axis that a reduction works on, if it has only one and keeps it.
std::optional<size_t> kept_axis(const Node* reduction) {
  const std::optional<Dims>& dims = reduction ? reduction->input(0)->facts.dims : std::nullopt;
  if (!dims || !reduction->attributes.flag("keepdims", true)) return std::nullopt;
  const std::optional<Dims> axes =
      ops::IntegerList(*reduction, "axes", 1).traced(Operands(input_facts(*reduction)));
  if (!axes || axes->size() != 1 || !axes->front().is_number()) return std::nullopt;
  return resolve_axis(axes->front().number(), dims->size());
}

/// The ReduceMean that computes `value`, if it keeps its axes and reduces only the last.
Node* row_mean(const Value* value) {
  Node* mean = match::producer(value, "ReduceMean");
  const std::optional<size_t> axis = kept_axis(mean);
  return axis && value->facts.has_rank(*axis + 1) ? mean : nullptr;
}

/// The node that computes `value`, if it squares `base`.
Node* square_of(const Value* value, const Value* base) {
  Node* node = value->producer();
  if (!node || node->input(0) != base) return nullptr;
  const bool squares = (node->is("Pow") && match::scalar(node->input(1), base) == 2) ||
                       (node->is("Mul") && node->input(1) == base);
  return squares ? node : nullptr;
}

/// Matches (x - mean) / Sqrt(variance + epsilon), and returns its fused form with scale and bias.
Value* fuse_standardization(const Value* value, Value* scale, Value* bias, Patch& patch) {
  Node* divide = match::producer(value, "Div");
  Node* centre = divide ? match::producer(divide->input(0), "Sub") : nullptr;
  Node* root = divide ? match::producer(divide->input(1), "Sqrt") : nullptr;
  if (!centre || !root) return nullptr;
  Node* mean = row_mean(centre->input(1));
  Node* add = match::producer(root->input(0), "Add");
  if (!mean || mean->input(0) != centre->input(0)) return nullptr;

  Value* result = nullptr;
  match::either_order(add, [&](const Value* variance, const Value* constant) {
    Node* average = row_mean(variance);
    Node* square = average ? square_of(average->input(0), centre->output()) : nullptr;
    const std::optional<double> epsilon = match::scalar(constant, variance);
    if (!square || !epsilon) return false;
    for (Node* node : {mean, centre, square, average, add, root, divide}) patch.absorb(node);
    result = patch.add({.op_type = "LayerNormalization",
                        .attributes = {{"epsilon", static_cast<float>(*epsilon)}},
                        .opset = 17},
                       {centre->input(0), scale, bias});
    return true;
  });
  return result;
}

/// x * Sigmoid(x) and x * HardSigmoid(x).
bool fuse_gated_activation(const Node& node, Patch& patch) {
  if (!node.is("Mul") || !match::is_float32(node.output())) return false;
  return match::either_order(&node, [&](Value* x, const Value* gated) {
    Node* gate = gated->producer();
    if (!gate || gate->input(0) != x) return false;
    const Activation inner =
        BoundOperator(*gate)->as_activation(Operands(input_facts(*gate))).value_or(Activation());
    if (inner.kind != Kind::Sigmoid && inner.kind != Kind::HardSigmoid) return false;
    patch.absorb(gate);
    return patch.replace_with(patch.add(
        inner.kind == Kind::Sigmoid
            ? lowered("Swish", ops::activation_operator({Kind::Swish, 1}))
            : lowered("HardSwish",
                      ops::activation_operator({Kind::HardSwish, inner.alpha, inner.beta})),
        {x}));
  });
}

/// x * (1 + Erf(x / sqrt(2))) / 2, with its factors in any order.
bool fuse_gelu(const Node& node, Patch& patch) {
  Product product;
  if (!match::is_float32(node.output()) || !product.expand(&node, 1) ||
      product.factors.size() != 2 || !match::is_about(product.scale, 0.5)) {
    return false;
  }
  for (const size_t i : {0, 1}) {
    Value* x = product.factors[i];
    if (!absorb_gelu_gate(product.factors[1 - i], x, patch)) continue;
    for (Node* inner : product.nodes) patch.absorb(inner);
    return patch.replace_with(
        patch.add(lowered("Gelu", ops::activation_operator({Kind::Gelu})), {x}));
  }
  return false;
}

/// Softmax and LogSoftmax of any type, which are faster and more accurate than their parts.
bool fuse_softmax(const Node& node, Patch& patch) {
  Node* logarithm = node.is("Sub") ? match::producer(node.input(1), "Log") : nullptr;
  if (!logarithm && !node.is("Div")) return false;
  Node* sum = match::producer(logarithm ? logarithm->input(0) : node.input(1), "ReduceSum");
  Node* power = sum ? match::producer(sum->input(0), "Exp") : nullptr;
  Node* shift = power ? match::producer(power->input(0), "Sub") : nullptr;
  Node* highest = shift ? match::producer(shift->input(1), "ReduceMax") : nullptr;
  const std::optional<size_t> axis = kept_axis(highest);
  if (!axis || axis != kept_axis(sum) || highest->input(0) != shift->input(0) ||
      node.input(0) != (logarithm ? shift : power)->output()) {
    return false;
  }
  for (Node* inner : {highest, shift, power, sum, logarithm}) {
    if (inner) patch.absorb(inner);
  }
  return patch.replace_with(patch.add({.op_type = logarithm ? "LogSoftmax" : "Softmax",
                                       .attributes = {{"axis", static_cast<int64_t>(*axis)}},
                                       .opset = 13},
                                      {shift->input(0)}));
}

bool fuse_layer_normalization(const Node& node, Patch& patch) {
  if (!node.is("Add") || !match::is_float32(node.output())) return false;
  return match::either_order(&node, [&](const Value* scaled, Value* bias) {
    Node* multiply = match::producer(scaled, "Mul");
    return match::is_row_constant(bias, scaled) &&
           match::either_order(multiply, [&](const Value* standardized, Value* scale) {
             Value* result = match::is_row_constant(scale, standardized)
                                 ? fuse_standardization(standardized, scale, bias, patch)
                                 : nullptr;
             if (result) patch.absorb(multiply);
             return result && patch.replace_with(result);
           });
  });
}

}  // namespace

void fuse_patterns(Graph& graph) {
  constexpr std::array kRules = {fuse_gated_activation, fuse_gelu, fuse_softmax,
                                 fuse_layer_normalization};
  rewrite(graph, kRules);
}

}  // namespace kerf::cpu

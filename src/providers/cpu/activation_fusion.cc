#include "providers/cpu/activation_fusion.h"

#include <array>
#include <cmath>
#include <numbers>

#include "ops/bound_operator.h"
#include "ops/elementwise/activation.h"
#include "passes/match.h"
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

/// A tree of Add, Mul, Div and Pow nodes, as a polynomial in one tensor of at most degree 3.
struct Cubic {
  /// From the lowest power on.
  std::array<double, 4> coefficients = {};
  std::vector<Node*> nodes = {};

  /// Takes apart at most `depth` levels of the nodes that compute `value` from `x`.
  static std::optional<Cubic> of(const Value* value, const Value* x, int depth = 5) {
    if (value == x) return Cubic{{0, 1}};
    if (const std::optional<double> number = match::scalar(value, x)) return Cubic{{*number}};
    Node* node = value->producer();
    if (!node || depth == 0 ||
        !(node->is("Add") || node->is("Mul") || node->is("Div") || node->is("Pow"))) {
      return {};
    }
    const std::optional<Cubic> a = of(node->input(0), x, depth - 1);
    const std::optional<Cubic> b = a ? of(node->input(1), x, depth - 1) : std::nullopt;
    std::optional<Cubic> result = b ? combine(*node, *a, *b) : std::nullopt;
    if (!result) return {};
    result->nodes = a->nodes;
    result->nodes.insert(result->nodes.end(), b->nodes.begin(), b->nodes.end());
    result->nodes.push_back(node);
    return result;
  }

  /// Whether it is linear * x + cubic * x^3.
  bool is_about(double linear, double cubic = 0) const {
    return coefficients[0] == 0 && match::is_about(coefficients[1], linear) &&
           coefficients[2] == 0 && match::is_about(coefficients[3], cubic);
  }

 private:
  static std::optional<Cubic> combine(const Node& node, Cubic a, const Cubic& b) {
    if (node.is("Mul")) return a.times(b);
    if (node.is("Add")) {
      for (size_t i = 0; i < 4; ++i) a.coefficients[i] += b.coefficients[i];
      return a;
    }
    const std::optional<double> number = match::scalar(node.input(1), node.input(0));
    if (number && node.is("Div")) return a.times({{1 / *number}});
    const std::optional<Cubic> square = number ? a.times(a) : std::nullopt;
    if (square && number == 3) return square->times(a);
    return number == 2 ? square : std::nullopt;
  }

  std::optional<Cubic> times(const Cubic& other) const {
    Cubic result;
    for (size_t i = 0; i < 4; ++i) {
      for (size_t j = 0; j < 4; ++j) {
        const double term = coefficients[i] * other.coefficients[j];
        if (i + j < 4) {
          result.coefficients[i + j] += term;
        } else if (term != 0) {
          return {};
        }
      }
    }
    return result;
  }
};

/// Of the kind None if the node is no activation.
Activation activation_of(const Node& node) {
  return BoundOperator(node)->as_activation(Operands(input_facts(node))).value_or(Activation());
}

/// The input of `node` that is not the given number, if the other one is.
Value* besides_number(const Node* node, double number) {
  Value* found = nullptr;
  match::either_order(node, [&](Value* tensor, const Value* constant) {
    found = match::is_about(match::scalar(constant, tensor), number) ? tensor : nullptr;
    return found != nullptr;
  });
  return found;
}

/// Absorbs the nodes of `value`, if it is twice the gate of x in one of the two kinds of GELU.
std::optional<Kind> absorb_gelu_gate(const Value* value, const Value* x, Patch& patch) {
  constexpr double kTanhScale = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  Node* add = match::producer(value, "Add");
  const Value* squashed = besides_number(add, 1);
  Node* erf = match::producer(squashed, "Erf");
  Node* function = erf ? erf : match::producer(squashed, "Tanh");
  const std::optional<Cubic> argument = function ? Cubic::of(function->input(0), x) : std::nullopt;
  if (!argument || !(erf ? argument->is_about(1 / std::numbers::sqrt2)
                         : argument->is_about(kTanhScale, kTanhScale * 0.044715))) {
    return {};
  }
  for (Node* node : argument->nodes) patch.absorb(node);
  for (Node* node : {function, add}) patch.absorb(node);
  return erf ? Kind::Gelu : Kind::GeluTanh;
}

}  // namespace

bool fuse_gated_activation(const Node& node, Patch& patch) {
  if (!node.is("Mul") || !match::is_float32(node.output())) return false;
  return match::either_order(&node, [&](Value* x, const Value* gated) {
    Node* gate = gated->producer();
    if (!gate) return false;
    const std::optional<match::Scaled> scaled = match::scaled(gate->input(0));
    const bool is_scaled = gate->is("Sigmoid") && scaled && scaled->value == x;
    if (gate->input(0) != x && !is_scaled) return false;
    const Activation inner = activation_of(*gate);
    if (inner.kind != Kind::Sigmoid && inner.kind != Kind::HardSigmoid) return false;
    if (is_scaled) patch.absorb(gate->input(0)->producer());
    patch.absorb(gate);
    const float slope = is_scaled ? static_cast<float>(scaled->factor) : 1;
    return patch.replace_with(patch.add(
        inner.kind == Kind::Sigmoid
            ? lowered("Swish", ops::activation_operator({Kind::Swish, slope}))
            : lowered("HardSwish",
                      ops::activation_operator({Kind::HardSwish, inner.alpha, inner.beta})),
        {x}));
  });
}

bool fuse_clipped_hard_swish(const Node& node, Patch& patch) {
  Product product;
  if (!match::is_float32(node.output()) || !product.expand(&node, 1) ||
      product.factors.size() != 2 || !match::is_about(product.scale, 1.0 / 6)) {
    return false;
  }
  for (const size_t i : {0, 1}) {
    Value* x = product.factors[i];
    Node* clip = match::producer(product.factors[1 - i], "Clip");
    Node* shift = clip ? match::producer(clip->input(0), "Add") : nullptr;
    if (besides_number(shift, 3) != x) continue;
    const Activation bounds = activation_of(*clip);
    if (bounds.kind != Kind::Clamp || bounds.alpha != 0 || bounds.beta != 6) continue;
    for (Node* inner : product.nodes) patch.absorb(inner);
    for (Node* inner : {shift, clip}) patch.absorb(inner);
    return patch.replace_with(patch.add({.op_type = "HardSwish", .opset = 14}, {x}));
  }
  return false;
}

bool fuse_mish(const Node& node, Patch& patch) {
  if (!node.is("Mul") || !match::is_float32(node.output())) return false;
  return match::either_order(&node, [&](Value* x, const Value* gate) {
    Node* squash = match::producer(gate, "Tanh");
    Node* softplus = squash ? match::producer(squash->input(0), "Softplus") : nullptr;
    if (!softplus || softplus->input(0) != x) return false;
    for (Node* inner : {softplus, squash}) patch.absorb(inner);
    return patch.replace_with(patch.add({.op_type = "Mish", .opset = 18}, {x}));
  });
}

bool fuse_gelu(const Node& node, Patch& patch) {
  Product product;
  if (!match::is_float32(node.output()) || !product.expand(&node, 1) ||
      product.factors.size() != 2 || !match::is_about(product.scale, 0.5)) {
    return false;
  }
  for (const size_t i : {0, 1}) {
    Value* x = product.factors[i];
    const std::optional<Kind> kind = absorb_gelu_gate(product.factors[1 - i], x, patch);
    if (!kind) continue;
    for (Node* inner : product.nodes) patch.absorb(inner);
    return patch.replace_with(patch.add(lowered("Gelu", ops::activation_operator({*kind})), {x}));
  }
  return false;
}

}  // namespace kerf::cpu

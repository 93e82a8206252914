#include "providers/cpu/normalization_fusion.h"

#include <algorithm>
#include <numeric>

#include "ops/bound_operator.h"
#include "ops/integer_list.h"
#include "passes/match.h"

namespace kerf::cpu {
namespace {

/// The one axis that a reduction works on, if it has only one and keeps it.
std::optional<size_t> kept_axis(const Node* reduction) {
  const std::optional<Dims>& dims = reduction ? reduction->input(0)->facts.dims : std::nullopt;
  if (!dims || !reduction->attributes.flag("keepdims", true)) return std::nullopt;
  const std::optional<Dims> axes =
      ops::IntegerList(*reduction, "axes", 1).traced(Operands(input_facts(*reduction)));
  if (!axes || axes->size() != 1 || !axes->front().is_number()) return std::nullopt;
  return resolve_axis(axes->front().number(), dims->size());
}

/// The node that computes `value`, if it squares its first input.
Node* square_of(const Value* value) {
  Node* node = value->producer();
  if (!node) return nullptr;
  const bool squares = (node->is("Pow") && match::scalar(node->input(1), node->input(0)) == 2) ||
                       (node->is("Mul") && node->input(1) == node->input(0));
  return squares ? node : nullptr;
}

/// The node that computes `value`, if it subtracts the mean along `axis` from its first input.
Node* centring_of(const Value* value, size_t axis) {
  Node* centre = match::producer(value, "Sub");
  const Node* mean = centre ? match::producer(centre->input(1), "ReduceMean") : nullptr;
  return kept_axis(mean) == axis && mean->input(0) == centre->input(0) ? centre : nullptr;
}

/// What is under the root, if `value` is a square root or, where `is_inverse`, its inverse. The
/// nodes from there on are added to `nodes`.
const Value* radicand_of(const Value* value, bool is_inverse, std::vector<Node*>& nodes) {
  Node* node = value->producer();
  if (!node) return nullptr;
  nodes.push_back(node);
  if (node->is("Pow") && match::scalar(node->input(1), node->input(0)) == (is_inverse ? -0.5 : 0.5))
    return node->input(0);
  if (!is_inverse) return node->is("Sqrt") ? node->input(0) : nullptr;
  if (node->is("Reciprocal")) return radicand_of(node->input(0), false, nodes);
  const bool inverts = node->is("Div") && match::scalar(node->input(0), node->input(1)) == 1;
  return inverts ? radicand_of(node->input(1), false, nodes) : nullptr;
}

/// Adds a normalization of rows with the scale 1. Another axis is moved last for it, which costs
/// nothing for the channels between two convolutions.
Value* add_normalization(Patch& patch, const Operation& operation, Value* x, size_t axis) {
  Value* one = patch.constant(Weight::of(Tensor::of({}, std::vector{1.0F})));
  if (x->facts.has_rank(axis + 1)) return patch.add(operation, {x, one});
  Shape there(x->facts.dims->size());
  std::iota(there.begin(), there.end(), 0);
  Shape back = there;
  const auto moved = static_cast<ptrdiff_t>(axis);
  std::rotate(there.begin() + moved, there.begin() + moved + 1, there.end());
  std::rotate(back.begin() + moved, back.end() - 1, back.end());
  const auto transposed = [&](Value* value, const Shape& order) {
    return patch.add({.op_type = "Transpose", .attributes = {{"perm", order}}}, {value});
  };
  return transposed(patch.add(operation, {transposed(x, there), one}), back);
}

/// Fuses `x` divided by the root of its mean square, or multiplied by the inverse of that.
bool standardize(Value* x, const Value* root, bool is_inverse, Patch& patch) {
  std::vector<Node*> nodes;
  Node* add = match::producer(radicand_of(root, is_inverse, nodes), "Add");
  return match::either_order(add, [&](const Value* variance, const Value* constant) {
    Node* average = match::producer(variance, "ReduceMean");
    const std::optional<size_t> axis = kept_axis(average);
    Node* square = axis ? square_of(average->input(0)) : nullptr;
    const std::optional<double> epsilon = match::scalar(constant, variance);
    if (!square || !epsilon) return false;
    // Some models subtract the mean twice: once for the variance, and once for the result.
    Node* centre = centring_of(x, *axis);
    Node* twin = centring_of(square->input(0), *axis);
    if (centre && twin ? centre->input(0) != twin->input(0) : square->input(0) != x) return false;
    if (centre) nodes.insert(nodes.end(), {centre->input(1)->producer(), centre, twin});
    nodes.insert(nodes.end(), {square, average, add});
    for (Node* node : nodes) patch.absorb(node);
    return patch.replace_with(
        add_normalization(patch,
                          {.op_type = centre ? "LayerNormalization" : "RMSNormalization",
                           .attributes = {{"epsilon", static_cast<float>(*epsilon)}},
                           .opset = 23},
                          centre ? centre->input(0) : x, *axis));
  });
}

/// Makes the row constant that `node` applies to a normalization's result that one's `input`.
bool fuse_parameter(const Node& node, size_t input, Patch& patch) {
  return match::either_order(&node, [&](const Value* normalized, Value* parameter) {
    Node* layer = match::producer(normalized, "LayerNormalization");
    if (!layer && input == 1) layer = match::producer(normalized, "RMSNormalization");
    if (!layer || layer->outputs().size() > 1 || layer->input(2) ||
        !match::is_float32(layer->input(0)) || !match::is_float32(normalized) ||
        !match::is_row_constant(parameter, normalized) ||
        (input == 1 && match::scalar(layer->input(1), normalized) != 1)) {
      return false;
    }
    std::vector<Value*> inputs = {layer->input(0), layer->input(1)};
    inputs.resize(input + 1);
    inputs[input] = parameter;
    patch.absorb(layer);
    return patch.replace_with(patch.add(*layer, inputs));
  });
}

}  // namespace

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

bool fuse_standardization(const Node& node, Patch& patch) {
  if (!match::is_float32(node.output())) return false;
  if (node.is("Div")) return standardize(node.input(0), node.input(1), false, patch);
  return node.is("Mul") && match::either_order(&node, [&](Value* x, const Value* inverse) {
           return standardize(x, inverse, true, patch);
         });
}

bool fuse_normalization_scale(const Node& node, Patch& patch) {
  return node.is("Mul") && fuse_parameter(node, 1, patch);
}

bool fuse_normalization_bias(const Node& node, Patch& patch) {
  return node.is("Add") && fuse_parameter(node, 2, patch);
}

}  // namespace kerf::cpu

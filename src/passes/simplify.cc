#include "passes/simplify.h"

#include <algorithm>
#include <array>

#include "ops/bound_operator.h"
#include "ops/movement/transpose.h"
#include "passes/match.h"
#include "passes/recipes.h"
#include "tensor/convert.h"
#include "tensor/shape.h"

namespace kerf {
namespace {

bool is_constant_or_omitted(const Value* value) { return !value || value->facts.constant; }

/// Whether computing the node now would keep more memory than it frees.
bool inflates(const Node& node) {
  size_t budget = size_t{1} << 16;
  for (const Value* input : node.inputs()) budget += input ? input->facts.constant->byte_size() : 0;
  for (const Value* output : node.outputs()) {
    if (!output) continue;
    const std::optional<Shape> shape = output->facts.shape();
    if (!shape || byte_count(output->facts.type, *shape) > budget) return true;
    budget -= byte_count(output->facts.type, *shape);
  }
  return false;
}

/// Whether an input is omitted, or is a constant whose elements all equal `number`.
bool is_all(const Value* input, int64_t number) {
  return !input || (input->facts.constant &&
                    std::ranges::all_of(to_vector<int64_t>(input->facts.constant->values()),
                                        [=](int64_t element) { return element == number; }));
}

/// The order of axes that a Transpose gives, if its attribute or its input's rank tells.
std::optional<Shape> order_of(const Node* node) {
  if (!node || !node->is("Transpose")) return {};
  const std::optional<Dims>& dims = node->input(0)->facts.dims;
  if (!dims && !node->attributes.has("perm")) return {};
  return ops::permutation_of(node->attributes,
                             dims ? dims->size() : node->attributes.integers("perm").size());
}

/// A provider may run a layer on the codes of its weights.
bool fold_unless_quantized(const Node& node, Patch& patch) {
  const bool is_quantized =
      node.is("DequantizeLinear") ||
      (node.is("Transpose") && match::producer(node.input(0), "DequantizeLinear"));
  return !is_quantized && fold_constants(node, patch);
}

}  // namespace

void simplify(Graph& graph) {
  constexpr std::array kRules = {resolve_cast_like,
                                 remove_no_op,
                                 fold_unless_quantized,
                                 merge_transposes,
                                 fold_batch_normalization,
                                 fold_channel_arithmetic,
                                 fold_padding};
  rewrite(graph, kRules);
}

bool fold_constants(const Node& node, Patch& patch) {
  if (!std::ranges::all_of(node.outputs(), is_constant_or_omitted) &&
      (!std::ranges::all_of(node.inputs(), is_constant_or_omitted) || inflates(node)))
    return false;
  std::vector<Value*> constants;
  for (const WeightPtr& weight : recipes::constant_results(node))
    constants.push_back(weight ? patch.constant(weight) : nullptr);
  return !constants.empty() && patch.replace_with(constants);
}

bool resolve_cast_like(const Node& node, Patch& patch) {
  if (!node.is("CastLike") || node.output()->facts.type == ElementType::Undefined) return false;
  Attributes attributes = node.attributes;
  attributes.add({"to", static_cast<int64_t>(node.output()->facts.type)});
  return patch.replace_with(
      patch.add({.op_type = "Cast", .attributes = attributes}, {node.input(0)}));
}

bool remove_no_op(const Node& node, Patch& patch) {
  if (!node.input(0) || !node.output()) return false;
  const Facts& before = node.input(0)->facts;
  const Facts& after = node.output()->facts;
  const bool keeps_shape = before.dims && before.dims == after.dims;
  const std::optional<Shape> order = order_of(&node);
  const bool is_no_op =
      node.is("Identity") ||
      (node.is("Cast") && before.type == after.type && before.type != ElementType::Undefined) ||
      (node.is("Concat") && node.inputs().size() == 1) ||
      (keeps_shape && (node.is("Reshape") || node.is("Expand") || node.is("Flatten"))) ||
      (keeps_shape && node.is("Slice") && is_all(node.input(4), 1)) ||
      (node.is("Pad") && node.input(1) && is_all(node.input(1), 0)) ||
      (order && std::ranges::is_sorted(*order));
  return is_no_op && patch.replace_with(node.input(0));
}

bool merge_transposes(const Node& node, Patch& patch) {
  const Node* first = node.is("Transpose") ? match::producer(node.input(0), "Transpose") : nullptr;
  const std::optional<Shape> before = order_of(first);
  const std::optional<Shape> after = order_of(&node);
  if (!before || !after || before->size() != after->size()) return false;
  const Shape permutation = ops::permuted(*before, *after);
  return patch.replace_with(patch.add(
      {.op_type = "Transpose", .attributes = {{"perm", permutation}}}, {first->input(0)}));
}

}  // namespace kerf

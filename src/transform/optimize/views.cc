#include <algorithm>

#include "ops/bound_operator.h"
#include "ops/integer_list.h"
#include "ops/movement/transpose.h"
#include "passes/match.h"
#include "passes/recipes.h"
#include "transform/optimize/rules.h"

namespace kerf::rules {
namespace {

/// From this opset on, Squeeze and Unsqueeze take their axes as an input.
constexpr int64_t kOpsetWithAxesInput = 13;

/// Whether the node leaves its input's elements in their order.
bool is_view(const Node* node) {
  if (!node || !node->input(0) || !node->output()) return false;
  const std::optional<Dims>& dims = node->input(0)->facts.dims;
  if (dims && node->is("Transpose")) {
    Shape moved = ops::permutation_of(node->attributes, dims->size());
    std::erase_if(moved, [&](int64_t axis) { return (*dims)[axis] == 1; });
    return std::ranges::is_sorted(moved);
  }
  return match::reshapes(node);
}

bool has_open_size(const Node& node) {
  const Value* target = node.is("Reshape") ? node.input(1) : nullptr;
  return target && target->facts.contents && std::ranges::count(*target->facts.contents, -1) > 0;
}

/// A constant with which a Reshape makes of `source` what `node` gives, in every run.
std::optional<Shape> constant_target(const Value& source, const Node& node) {
  const Dims from = source.facts.dims.value_or(Dims());
  const Dims& to = node.output()->facts.dims.value();
  Shape target;
  for (size_t axis = 0; axis < to.size(); ++axis) {
    const bool is_copied = axis < from.size() && from[axis] == to[axis];
    if (to[axis] == 0 && !is_copied) return {};
    target.push_back(to[axis].is_number() ? to[axis].number() : is_copied ? 0 : -1);
  }
  // A -1 cannot be resolved beside an empty axis, so it joins copied ones only where it did before.
  const auto open = std::ranges::count(target, -1);
  if (open > 1 || (open == 1 && std::ranges::count(target, 0) > 0 && !has_open_size(node)))
    return {};
  return target;
}

bool replace_by_reshape(const Node& node, Value* source, Patch& patch) {
  const std::optional<Shape> target = constant_target(*source, node);
  return target &&
         patch.replace_with(patch.add(named_as(node, {"Reshape"}),
                                      {source, patch.constant(recipes::integers(*target))}));
}

/// Which of `rank` axes a Squeeze or an Unsqueeze names. Empty if that is not known.
std::vector<bool> named_axes(const Node& node, size_t rank) {
  const std::vector<const Facts*> facts = input_facts(node);
  const Operands inputs(facts);
  const ops::IntegerList list(node, "axes", 1);
  const Shape axes = list.is_known(inputs) ? list.numbers(inputs) : Shape();
  return axes.empty() ? std::vector<bool>() : mark_axes(axes, rank);
}

/// For two Squeezes or two Unsqueezes, which need no sizes.
bool merge_axes(const Node& first, const Node& second, Patch& patch) {
  const bool adds = second.is("Unsqueeze");
  if (first.op_type != second.op_type || (!adds && !second.is("Squeeze"))) return false;
  const Value* widest = adds ? second.output() : first.input(0);
  const std::optional<Dims>& middle = first.output()->facts.dims;
  if (!widest->facts.dims || !middle) return false;
  const std::vector<bool> outer = named_axes(adds ? second : first, widest->facts.dims->size());
  const std::vector<bool> inner = named_axes(adds ? first : second, middle->size());
  if (outer.empty() || inner.empty()) return false;
  Shape axes;
  size_t inner_axis = 0;
  for (size_t axis = 0; axis < outer.size(); ++axis) {
    if (outer[axis] || inner[inner_axis++]) axes.push_back(static_cast<int64_t>(axis));
  }
  if (second.opset < kOpsetWithAxesInput)
    return patch.replace_with(patch.add(with_attribute(second, {"axes", axes}), {first.input(0)}));
  return patch.replace_with(
      patch.add(second, {first.input(0), patch.constant(recipes::integers(axes))}));
}

}  // namespace

bool fix_reshape_target(const Node& node, Patch& patch) {
  if (!node.is("Reshape") || node.input(1)->facts.constant || !node.output()->facts.dims)
    return false;
  // A size that nothing is known about may be a 0 or a -1, which only the run can resolve.
  const std::optional<Dims>& sizes = node.input(1)->facts.contents;
  const auto is_plain = [](const Dim& size) { return size == -1 || size.is_never_negative(); };
  return sizes && std::ranges::all_of(*sizes, is_plain) &&
         replace_by_reshape(node, node.input(0), patch);
}

bool merge_views(const Node& node, Patch& patch) {
  Node* first = is_view(&node) ? node.input(0)->producer() : nullptr;
  if (!is_view(first) || !node.output()->facts.dims) return false;
  Value* source = first->input(0);
  if (source->facts.dims == node.output()->facts.dims) return patch.replace_with(source);
  patch.absorb(first);
  return merge_axes(*first, node, patch) || replace_by_reshape(node, source, patch);
}

bool merge_gather_and_unsqueeze(const Node& node, Patch& patch) {
  Node* gather = node.is("Unsqueeze") ? match::producer(node.input(0), "Gather") : nullptr;
  if (!gather || !node.output()->facts.dims) return false;
  const Facts& index = gather->input(1)->facts;
  const size_t rank = node.output()->facts.dims.value().size();
  if (!index.constant || !index.has_rank(0) || !gather->input(0)->facts.has_rank(rank))
    return false;
  const std::vector<bool> added = named_axes(node, rank);
  if (added.empty() || !added[resolve_axis(gather->attributes.integer("axis", 0), rank)])
    return false;
  patch.absorb(gather);
  return patch.replace_with(patch.add(
      *gather, {gather->input(0), patch.constant(recipes::reshaped(index.constant, {1}))}));
}

}  // namespace kerf::rules

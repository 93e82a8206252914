#include <algorithm>
#include <cstring>
#include <utility>

#include "base/fail.h"
#include "ops/bound_operator.h"
#include "ops/composer.h"
#include "tensor/shape.h"
#include "tensor/types.h"
#include "transform/sizes/rules.h"

namespace kerf::sizes {
namespace {

/// How many nodes back a uniform operand is recognised. Masks take about four.
constexpr int kDeepestSearch = 8;

bool is_elementwise(const Node& node) {
  return node.domain.empty() && BoundOperator::exists_for(node) && !has_parts(node) &&
         BoundOperator(node)->traits().elementwise;
}

/// The first slice along an axis, if all are the same.
std::optional<Tensor> only_slice(const Tensor& tensor, size_t axis) {
  if (tensor.type() == ElementType::String || tensor.size() == 0) return std::nullopt;
  Shape shape = tensor.shape();
  const auto count = static_cast<size_t>(std::exchange(shape[axis], 1));
  const size_t run = element_count(shape, axis, shape.size()) * element_size(tensor.type());
  Tensor slice(tensor.type(), shape);
  for (size_t outer = 0; outer < element_count(shape, 0, axis); ++outer) {
    const auto* first = static_cast<const std::byte*>(tensor.data()) + outer * count * run;
    if (std::memcmp(first, first + run, (count - 1) * run) != 0) return std::nullopt;
    std::memcpy(static_cast<std::byte*>(slice.mutable_data()) + outer * run, first, run);
  }
  return slice;
}

/// A value with the size 1 on the axis `back` from the end, if `value` repeats that all along it.
Value* narrowed(Site& site, Value* value, size_t back, int depth = 0) {
  const Facts& facts = value->facts;
  if (!facts.dims || depth > kDeepestSearch) return nullptr;
  if (back > facts.dims->size() || (*facts.dims)[facts.dims->size() - back] == 1) return value;
  const Node* producer = value->producer();
  const bool has_target = producer && (producer->is("Expand") || producer->is("Tile") ||
                                       producer->is("ConstantOfShape"));
  if (has_target || (producer && !facts.constant && is_elementwise(*producer))) {
    std::vector<Value*> inputs(producer->inputs().begin(), producer->inputs().end());
    for (Value*& input : std::span(inputs).first(inputs.size() - (has_target ? 1 : 0))) {
      if (!input) continue;
      input = narrowed(site, input, back, depth + 1);
      if (!input) return nullptr;
    }
    if (has_target) {
      const std::optional<Dims>& target = inputs.back()->facts.contents;
      if (!target) return nullptr;
      if (back <= target->size())
        inputs.back() = site.with_entries(inputs.back(), {{target->size() - back, {1}}});
    }
    return site.add(*producer, inputs);
  }
  if (!facts.constant) return nullptr;
  std::optional<Tensor> slice = only_slice(facts.constant->values(), facts.dims->size() - back);
  return slice ? site.constant(*std::move(slice)) : nullptr;
}

/// The changing sizes that an operand must take, by axis.
using Demands = std::map<size_t, Extent>;

/// A Resize to constant sizes whose input does not change, as after a pooling pyramid, learns here
/// what the sizes stood for.
Value* resized_again(Site& site, const Value& value, const Demands& demands) {
  const Node* resize = value.producer();
  if (!resize || !resize->is("Resize") || resize->attributes.has("axes") || !resize->input(3) ||
      !resize->input(3)->facts.contents)
    return nullptr;
  Entries entries;
  for (const auto& [axis, extent] : demands) entries[axis] = {extent.after};
  std::vector<Value*> inputs(resize->inputs().begin(), resize->inputs().end());
  inputs[3] = site.with_entries(inputs[3], entries);
  return site.add(*resize, inputs);
}

void meet(Site& site, size_t input, const Demands& demands, bool broadcasts) {
  if (demands.empty()) return;
  Value* former = site.node().input(input);
  const size_t rank = former->facts.dims.value().size();
  Value* value = resized_again(site, *former, demands);
  if (!value) {
    value = former;
    Entries sizes;
    for (const auto& [axis, extent] : demands) {
      sizes[axis] = {extent.after};
      value = narrowed(site, value, rank - axis);
      if (value) continue;
      site.refuse(fmt::format(
          "{} is made for the old size of an axis that goes {}{}", describe(*former),
          describe(extent),
          former->facts.constant ? "" : " (if it comes from another input, change that too)"));
    }
    if (!broadcasts) {
      value = site.add({.op_type = site.node().opset < 8 ? "Tile" : "Expand"},
                       {value, site.with_entries(site.integers(Shape(rank, 1)), sizes)});
    }
  }
  site.note_rewritten(fmt::format("{} is now {}", describe(*former),
                                  format_dims(value->facts.dims.value_or(Dims()))));
  site.set_input(input, value);
}

/// For operands whose axes correspond from the end, but for those that `is_exempt`.
template <typename IsExempt>
void align(Site& site, bool broadcasts, const IsExempt& is_exempt) {
  std::vector<Extents> operands;
  std::map<size_t, Extent> changing;
  for (size_t input = 0; input < site.node().inputs().size(); ++input) {
    const Extents& axes = operands.emplace_back(site.axes_of(input));
    for (size_t axis = 0; axis < axes.size(); ++axis) {
      if (axes[axis].changes() && !is_exempt(axis, axes.size()))
        changing.emplace(axes.size() - axis, axes[axis]);
    }
  }
  for (size_t input = 0; input < operands.size(); ++input) {
    const Extents& axes = operands[input];
    Demands demands;
    for (const auto& [back, extent] : changing) {
      if (back > axes.size()) continue;
      const Extent& own = axes[axes.size() - back];
      if (!own.changes() && own.before == extent.before && !(broadcasts && own.after == 1))
        demands[axes.size() - back] = extent;
    }
    meet(site, input, demands, broadcasts);
  }
}

void follow_initial_states(Site& site) {
  const size_t batch_axis = site.node().attributes.integer("layout", 0) == 0 ? 1 : 0;
  const Extents sequence = site.axes_of(0);
  if (sequence.size() != 3 || !sequence[batch_axis].changes()) return;
  constexpr size_t kLengths = 4;
  for (const size_t input : {kLengths, kLengths + 1, kLengths + 2}) {
    const Extents axes = site.axes_of(input);
    const size_t axis = input == kLengths ? 0 : batch_axis;
    if (axis < axes.size() && !axes[axis].changes())
      meet(site, input, {{axis, sequence[batch_axis]}}, false);
  }
}

}  // namespace

void follow_operands(Site& site) {
  const Node& node = site.node();
  if (node.is("Concat")) {
    const int64_t joined = node.attributes.integer("axis", 1);
    align(site, false,
          [=](size_t axis, size_t rank) { return axis == resolve_axis(joined, rank); });
  } else if (node.is("MatMul")) {
    align(site, true, [](size_t axis, size_t rank) { return axis + 2 >= rank; });
  } else if (node.is("LSTM") || node.is("GRU") || node.is("RNN")) {
    follow_initial_states(site);
  } else if (node.inputs().size() > 1 && is_elementwise(node)) {
    align(site, true, [](size_t /*axis*/, size_t /*rank*/) { return false; });
  }
}

}  // namespace kerf::sizes

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include "ops/bound_operator.h"
#include "ops/integer_list.h"
#include "passes/match.h"
#include "passes/recipes.h"
#include "tensor/convert.h"
#include "tensor/types.h"
#include "transform/optimize/rules.h"

namespace kerf::rules {
namespace {

/// From this opset on, Slice takes its bounds as inputs, and has steps.
constexpr int64_t kOpsetWithSliceInputs = 10;

struct Range {
  int64_t start;
  int64_t end;
  int64_t step;
};

using Ranges = std::map<int64_t, Range>;

/// What a Slice takes of each axis that it names, if that is constant.
std::optional<Ranges> ranges_of(const Node& slice) {
  const std::vector<const Facts*> facts = input_facts(slice);
  const Operands inputs(facts);
  if (!inputs[0].dims || !slice.output()->facts.dims) return {};
  std::vector<Shape> lists;
  for (const char* name : {"starts", "ends", "axes", "steps"}) {
    const ops::IntegerList list(slice, name, lists.size() + 1);
    if (!list.is_known(inputs)) return {};
    lists.push_back(list.numbers(inputs));
  }
  Ranges ranges;
  for (size_t i = 0; i < lists[0].size(); ++i) {
    const size_t axis = lists[2].empty() ? i : resolve_axis(lists[2][i], inputs.rank(0));
    ranges[static_cast<int64_t>(axis)] = {lists[0][i], lists[1][i],
                                          lists[3].empty() ? 1 : lists[3][i]};
  }
  return ranges;
}

/// Longer than any axis, and short enough for products of two.
constexpr int64_t kEndless = std::numeric_limits<int32_t>::max();

/// The range with bounds that count from the start of the axis, if it runs forwards.
std::optional<Range> forward_range(Range range, const Dim& size) {
  for (int64_t* bound : {&range.start, &range.end}) {
    if (*bound < 0 && !size.is_number()) return {};
    *bound = std::clamp<int64_t>(*bound < 0 ? *bound + size.number() : *bound, 0, kEndless);
  }
  const bool is_too_long = size.is_number() && size.number() >= kEndless;
  if (range.step <= 0 || range.step >= kEndless || is_too_long) return {};
  return range;
}

/// What `second` takes of what `first` takes. The sizes are those of their inputs.
std::optional<Range> composed(const Range& first, const Dim& first_size, const Range& second,
                              const Dim& second_size) {
  const std::optional<Range> a = forward_range(first, first_size);
  const std::optional<Range> b = forward_range(second, second_size);
  if (!a || !b) return {};
  const int64_t end = std::min(a->end, a->start + b->end * a->step);
  return Range{a->start + b->start * a->step,
               end == kEndless ? std::numeric_limits<int64_t>::max() : end, a->step * b->step};
}

/// What a type can hold exactly: a sign, binary digits, and for floats the bits of an exponent.
struct Capacity {
  bool is_signed;
  int digits;
  int exponent_bits = 0;
};

std::optional<Capacity> capacity_of(ElementType type) {
  switch (type) {
    case ElementType::Bool: return Capacity{false, 1};
    case ElementType::UInt8: return Capacity{false, 8};
    case ElementType::Int8: return Capacity{true, 7};
    case ElementType::UInt16: return Capacity{false, 16};
    case ElementType::Int16: return Capacity{true, 15};
    case ElementType::UInt32: return Capacity{false, 32};
    case ElementType::Int32: return Capacity{true, 31};
    case ElementType::UInt64: return Capacity{false, 64};
    case ElementType::Int64: return Capacity{true, 63};
    case ElementType::BFloat16: return Capacity{true, 8, 8};
    case ElementType::Float16: return Capacity{true, 11, 5};
    case ElementType::Float32: return Capacity{true, 24, 8};
    case ElementType::Float64: return Capacity{true, 53, 11};
    default: return {};
  }
}

bool holds_all_of(ElementType wide, ElementType narrow) {
  const std::optional<Capacity> a = capacity_of(wide);
  const std::optional<Capacity> b = capacity_of(narrow);
  return a && b && a->is_signed >= b->is_signed && a->digits >= b->digits &&
         a->exponent_bits >= b->exponent_bits;
}

/// A tensor, and the constant that is added to it or by which it is multiplied.
struct Step {
  Value* operand;
  WeightPtr constant;
};

/// Sub and Div count too, with their constant inverted.
std::optional<Step> step_of(const Node* node, bool is_sum) {
  constexpr size_t kMostElements = 4096;
  const bool is_inverse = node && node->is(is_sum ? "Sub" : "Div");
  if (!node || (!is_inverse && !node->is(is_sum ? "Add" : "Mul")) ||
      !match::is_float32(node->output()))
    return {};
  const size_t side = is_inverse || node->input(1)->facts.constant ? 1 : 0;
  WeightPtr constant = node->input(side)->facts.constant;
  if (!constant || constant->size() > kMostElements) return {};
  if (is_inverse) constant = recipes::result_of({is_sum ? "Neg" : "Reciprocal"}, {constant});
  return Step{node->input(1 - side), constant};
}

/// Whether regrouping around this constant changes no more than the last digits. Adding a large
/// number and taking it away again is a way to round, and extreme factors overflow.
bool is_moderate(const WeightPtr& constant, bool is_sum) {
  return std::ranges::all_of(to_vector<float>(constant->values()), [=](float element) {
    const float magnitude = std::fabs(element);
    return is_sum ? magnitude <= 0x1p8F : magnitude >= 0x1p-40F && magnitude <= 0x1p40F;
  });
}

}  // namespace

bool merge_slices(const Node& node, Patch& patch) {
  Node* first = node.is("Slice") ? match::producer(node.input(0), "Slice") : nullptr;
  std::optional<Ranges> ranges = first ? ranges_of(*first) : std::nullopt;
  const std::optional<Ranges> later = ranges ? ranges_of(node) : std::nullopt;
  if (!ranges || !later) return false;
  for (const auto& [axis, range] : *later) {
    const auto [entry, is_new] = ranges->emplace(axis, range);
    if (is_new) continue;
    const std::optional<Range> both =
        composed(entry->second, first->input(0)->facts.dims.value()[axis], range,
                 node.input(0)->facts.dims.value()[axis]);
    if (!both) return false;
    entry->second = *both;
  }

  Shape starts;
  Shape ends;
  Shape axes;
  Shape steps;
  for (const auto& [axis, range] : *ranges) {
    starts.push_back(range.start);
    ends.push_back(range.end);
    axes.push_back(axis);
    steps.push_back(range.step);
  }
  Operation slice = named_as(node, {"Slice"});
  std::vector<Value*> inputs = {first->input(0)};
  if (node.opset < kOpsetWithSliceInputs) {
    slice.attributes = {{"starts", starts}, {"ends", ends}, {"axes", axes}};
  } else {
    std::vector<Shape> lists = {starts, ends, axes, steps};
    if (std::ranges::count(steps, 1) == std::ssize(steps)) lists.pop_back();
    for (const Shape& list : lists) inputs.push_back(patch.constant(recipes::integers(list)));
  }
  patch.absorb(first);
  return patch.replace_with(patch.add(slice, inputs));
}

bool merge_casts(const Node& node, Patch& patch) {
  const Node* first = node.is("Cast") ? match::producer(node.input(0), "Cast") : nullptr;
  if (!first) return false;
  const ElementType source = first->input(0)->facts.type;
  const ElementType middle = node.input(0)->facts.type;
  const ElementType target = node.output()->facts.type;
  // An integer that is out of range wraps around, but not on its way from a float.
  const bool may_wrap = !is_floating(source) && is_floating(middle) && is_integer(target) &&
                        !holds_all_of(target, source);
  return holds_all_of(middle, source) && capacity_of(target) && !may_wrap &&
         patch.replace_with(patch.add(node, {first->input(0)}));
}

bool merge_concats(const Node& node, Patch& patch) {
  // A long chain must not take quadratic time.
  constexpr size_t kMostInputs = 256;
  if (!node.is("Concat") || !node.output()->facts.dims) return false;
  const size_t rank = node.output()->facts.dims.value().size();
  const auto axis_of = [&](const Node& concat) {
    return resolve_axis(concat.attributes.integer("axis", 0), rank);
  };
  std::vector<Value*> inputs;
  for (Value* input : node.inputs()) {
    if (input->facts.has_rank(rank) && input->facts.dims.value()[axis_of(node)] == 0) continue;
    Node* inner = match::producer(input, "Concat");
    if (inner && axis_of(*inner) == axis_of(node) && match::only_reader(input) &&
        inner->inputs().size() + node.inputs().size() <= kMostInputs) {
      patch.absorb(inner);
      inputs.insert(inputs.end(), inner->inputs().begin(), inner->inputs().end());
    } else {
      inputs.push_back(input);
    }
  }
  return !inputs.empty() && !std::ranges::equal(inputs, node.inputs()) &&
         patch.replace_with(patch.add(node, inputs));
}

bool cancel_split(const Node& node, Patch& patch) {
  const Node* split = node.is("Concat") ? match::producer(node.input(0), "Split") : nullptr;
  if (!split || !std::ranges::equal(split->outputs(), node.inputs()) || !node.output()->facts.dims)
    return false;
  const size_t rank = node.output()->facts.dims.value().size();
  return resolve_axis(split->attributes.integer("axis", 0), rank) ==
             resolve_axis(node.attributes.integer("axis", 0), rank) &&
         patch.replace_with(split->input(0));
}

bool merge_constant_arithmetic(const Node& node, Patch& patch) {
  const bool is_sum = node.is("Add") || node.is("Sub");
  const std::optional<Step> second = step_of(&node, is_sum);
  Node* inner = second ? second->operand->producer() : nullptr;
  const std::optional<Step> first = step_of(inner, is_sum);
  if (!first || !second || !is_moderate(first->constant, is_sum) ||
      !is_moderate(second->constant, is_sum))
    return false;
  const Operation operation = named_as(node, {is_sum ? "Add" : "Mul"});
  const WeightPtr both = recipes::result_of(operation, {first->constant, second->constant});
  if (both->size() > std::max(first->constant->size(), second->constant->size())) return false;
  patch.absorb(inner);
  return patch.replace_with(patch.add(operation, {first->operand, patch.constant(both)}));
}

}  // namespace kerf::rules

#include <algorithm>
#include <array>

#include "passes/opset/rules.h"

namespace kerf::opset {
namespace {

Shape axes_from_start(const Draft& draft, Shape axes) {
  for (int64_t& axis : axes) axis = draft.from_start(axis);
  return axes;
}

Values count_axes_from_start(Draft& draft) {
  if (const auto axis = draft.attributes().find<int64_t>("axis"))
    draft.set({"axis", draft.from_start(*axis)});
  if (const auto axes = draft.attributes().find<Shape>("axes"))
    draft.set({"axes", axes_from_start(draft, *axes)});
  return draft.emit();
}

/// Its axes are those of the result.
Values unsqueeze_from_start(Draft& draft) {
  Shape axes = draft.attributes().integers("axes");
  for (int64_t& axis : axes) axis += axis < 0 ? draft.rank(0) + std::ssize(axes) : 0;
  draft.set({"axes", axes});
  return draft.emit();
}

Values gather_from_start(Draft& draft) {
  if (draft.inputs().knows_values(1)) {
    Shape indices = draft.inputs().integers(1);
    if (std::ranges::any_of(indices, [](int64_t index) { return index < 0; })) {
      const int64_t axis = draft.from_start(draft.attributes().integer("axis", 0));
      const Shape shape = draft.inputs().shape(1);
      Shape wraps;
      for (const int64_t index : indices) wraps.push_back(index < 0 ? 1 : 0);
      Value* size = draft.size_of(draft.input(0), axis);
      Value* offsets = draft.add("Mul", {draft.constant(Tensor::of(shape, wraps)), size});
      draft.set_input(1, draft.add("Add", {draft.constant(Tensor::of(shape, indices)), offsets}));
    }
  }
  return count_axes_from_start(draft);
}

Values one_hot_from_start(Draft& draft) {
  const int64_t axis = draft.attributes().integer("axis", -1);
  if (axis < -1) draft.set({"axis", axis + draft.rank(0) + 1});
  Value* indices = draft.cast(draft.input(0), ElementType::Int64);
  Value* depth = draft.cast(draft.input(1), ElementType::Int64);
  depth = draft.add("Reshape", {depth, draft.integers({})});
  const auto if_negative = [&](Value* value, Value* replacement) {
    return draft.add("Where", {draft.add("Less", {value, draft.integer(0)}), replacement, value});
  };
  // What is still negative after wrapping around is out of range, as `depth` is.
  draft.set_input(0, if_negative(if_negative(indices, draft.add("Add", {indices, depth})), depth));
  return draft.emit();
}

Values slice_from_start(Draft& draft) {
  if (draft.input(3)) {
    const Shape axes = axes_from_start(draft, draft.constant_integers(3, "input 'axes'"));
    draft.set_input(3, draft.cast(draft.integers(axes), draft.type(3)));
  }
  return draft.emit();
}

Values slice_up(Draft& draft) {
  draft.attribute_to_input("starts", 1);
  draft.attribute_to_input("ends", 2);
  draft.attribute_to_input("axes", 3);
  return draft.emit();
}

Values slice_down(Draft& draft) {
  if (draft.input(4)) {
    for (const int64_t step : draft.constant_integers(4, "input 'steps'")) {
      if (step != 1) refuse("steps other than 1 need opset 10");
    }
  }
  draft.input_to_attribute(1, "starts");
  draft.input_to_attribute(2, "ends");
  draft.input_to_attribute(3, "axes");
  draft.keep_inputs(1);
  return draft.emit();
}

Values axes_up(Draft& draft) {
  draft.attribute_to_input("axes", 1);
  return draft.emit();
}

Values axes_down(Draft& draft) {
  if (draft.input(1) && draft.lacks(1)) refuse("an empty list of axes needs opset 13");
  draft.input_to_attribute(1, "axes");
  return draft.emit();
}

Values reduction_down(Draft& draft) {
  draft.remove({"noop_with_empty_axes"});
  draft.input_to_attribute(1, "axes");
  if (draft.lacks(1) && draft.attributes().flag("noop_with_empty_axes")) {
    // Nothing is summed, but what comes before and after the sum still applies.
    draft.set_input(0, draft.unsqueeze(draft.input(0), {0}));
    draft.set({"axes", Shape{0}});
    draft.set({"keepdims", int64_t{0}});
  }
  return draft.emit();
}

Values split_sizes_up(Draft& draft) {
  draft.attribute_to_input("split", 1);
  return draft.emit();
}

Values split_sizes_down(Draft& draft) {
  draft.input_to_attribute(1, "split");
  return draft.emit();
}

Values split_count_up(Draft& draft) {
  if (!draft.input(1)) draft.set({"num_outputs", std::ssize(draft.node().outputs())});
  return draft.emit();
}

/// With `num_outputs`, the last part may be shorter.
Values split_count_down(Draft& draft) {
  draft.remove({"num_outputs"});
  if (draft.input(1)) return draft.emit();
  const int64_t count = std::ssize(draft.node().outputs());
  const int64_t axis = draft.attributes().integer("axis", 0);
  const std::optional<Dims>& dims = draft.inputs()[0].dims;
  const Dim length = dims ? (*dims)[draft.from_start(axis)] : Dim::unknown();
  if (floor_divide(length, count) * count == length) return draft.emit();

  Value* whole = length.is_number() ? draft.integers({length.number()})
                                    : draft.unsqueeze(draft.size_of(draft.input(0), axis), {0});
  Value* others = draft.integer(count - 1);
  Value* part = draft.add("Div", {draft.add("Add", {whole, others}), draft.integer(count)});
  Values sizes(count - 1, part);
  sizes.push_back(draft.add("Sub", {whole, draft.add("Mul", {part, others})}));
  draft.set_input(1, draft.add("Concat", sizes, {{"axis", int64_t{0}}}));
  return draft.emit();
}

bool is_last_axis(const Draft& draft, int64_t axis) {
  const std::optional<Dims>& dims = draft.inputs()[0].dims;
  return axis == -1 || (dims && axis == std::ssize(*dims) - 1);
}

/// Before opset 13, all the axes from `axis` on count as one.
Values softmax_up(Draft& draft) {
  const int64_t axis = draft.attributes().integer("axis", 1);
  draft.set({"axis", int64_t{-1}});
  if (is_last_axis(draft, axis)) return draft.emit();
  draft.set_input(0, draft.add("Flatten", {draft.input(0)}, {{"axis", axis}}));
  return {draft.add("Reshape", {draft.emit()[0], draft.add("Shape", {draft.input(0)})})};
}

Values softmax_down(Draft& draft) {
  const int64_t axis = draft.attributes().integer("axis", -1);
  draft.set({"axis", axis});
  if (is_last_axis(draft, axis)) return draft.emit();
  Shape order = count_up(0, draft.rank(0));
  std::swap(order[resolve_axis(axis, order.size())], order.back());
  draft.set({"axis", draft.rank(0) - 1});
  draft.set_input(0, draft.transpose(draft.input(0), order));
  return {draft.transpose(draft.emit()[0], order)};
}

Values shape_down(Draft& draft) {
  draft.remove({"start", "end"});
  const int64_t start = draft.attributes().integer("start", 0);
  if (start == 0 && !draft.attributes().has("end")) return draft.emit();
  const int64_t end = draft.attributes().integer("end", std::numeric_limits<int64_t>::max());
  return {draft.add("Slice", {draft.emit()[0], draft.integers({start}), draft.integers({end})})};
}

/// `allowzero` matters only for a tensor without elements. Exporters set it on every Reshape, so it
/// is an obstacle only where the tensor is certain to be empty.
Values reshape_down(Draft& draft) {
  const std::optional<Dims>& sizes = draft.inputs()[1].contents;
  const bool is_empty = draft.lacks(0) || (sizes && std::ranges::count(*sizes, Dim(0)) > 0);
  if (draft.attributes().flag("allowzero") && is_empty)
    refuse("reshaping to a size of 0 needs opset 14");
  draft.remove({"allowzero"});
  return draft.emit();
}

Values top_k_up(Draft& draft) {
  draft.set_input(1, draft.integers({draft.attributes().required<int64_t>("k")}));
  draft.remove({"k"});
  return draft.emit();
}

Values top_k_down(Draft& draft) {
  const Shape count = draft.constant_integers(1, "input 'K'");
  if (count.size() != 1) refuse("its input 'K' must have one element");
  draft.set({"k", count[0]});
  draft.keep_inputs(1);
  return draft.emit();
}

/// Any order will do for a node that asks for none.
Values top_k_sorted(Draft& draft) {
  draft.remove({"sorted"});
  return count_axes_from_start(draft);
}

Values fourier_up(Draft& draft) {
  draft.set_input(2, draft.integer(draft.attributes().integer("axis", 1)));
  draft.remove({"axis"});
  return draft.emit();
}

Values fourier_down(Draft& draft) {
  const Shape axis = draft.input(2) ? draft.constant_integers(2, "input 'axis'") : Shape{-2};
  if (axis.size() != 1) refuse("its input 'axis' must have one element");
  draft.set({"axis", draft.from_start(axis[0])});
  draft.keep_inputs(2);
  return draft.emit();
}

Values scatter_up(Draft& draft) {
  draft.rename("ScatterElements", 11);
  return draft.emit();
}

Values scatter_elements_down(Draft& draft) {
  draft.rename("Scatter", 9);
  draft.set({"axis", draft.from_start(draft.attributes().integer("axis", 0))});
  return draft.emit();
}

constexpr std::string_view kReductionsButSum =
    "ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd "
    "ReduceSumSquare";

constexpr auto kAxisSteps = std::to_array<Step>({
    {"Slice", 10, slice_up, slice_down},
    {"TopK", 10, top_k_up, top_k_down},
    {"ArgMax ArgMin Compress Concat Flatten Hardmax LogSoftmax ReduceSum Softmax Split Squeeze", 11,
     nullptr, count_axes_from_start},
    {kReductionsButSum, 11, nullptr, count_axes_from_start},
    {"Gather", 11, nullptr, gather_from_start},
    {"OneHot", 11, nullptr, one_hot_from_start},
    {"Scatter", 11, scatter_up, count_axes_from_start},
    {"ScatterElements", 11, nullptr, scatter_elements_down},
    {"Slice", 11, nullptr, slice_from_start},
    {"TopK", 11, nullptr, top_k_sorted},
    {"Unsqueeze", 11, nullptr, unsqueeze_from_start},
    {"Hardmax LogSoftmax Softmax", 13, softmax_up, softmax_down},
    {"ReduceSum", 13, axes_up, reduction_down},
    {"Split", 13, split_sizes_up, split_sizes_down},
    {"Squeeze Unsqueeze", 13, axes_up, axes_down},
    {"Reshape", 14, nullptr, reshape_down},
    {"Shape", 15, nullptr, shape_down},
    {kReductionsButSum, 18, axes_up, reduction_down},
    {"Split", 18, split_count_up, split_count_down},
    {"DFT", 20, fourier_up, fourier_down},
});

}  // namespace

std::span<const Step> axis_steps() { return kAxisSteps; }

}  // namespace kerf::opset

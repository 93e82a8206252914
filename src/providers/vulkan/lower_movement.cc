// Operators that move elements. Most only make another view.
#include "ops/bound_operator.h"
#include "ops/movement/relayout.h"
#include "ops/movement/slice.h"
#include "ops/movement/transpose.h"
#include "providers/vulkan/lowerings.h"
#include "providers/vulkan/walks.h"
#include "tensor/shape.h"

namespace kerf::vulkan {

void bind_reshaped(Builder& builder, const Value* value, const View& view) {
  const Shape shape = shape_of(value);
  if (const std::optional<View> reshaped = view.reshaped(shape))
    return builder.bind(value, *reshaped);

  // What was channels-last stays so if it can, as after a shuffle of channels.
  Shape order = row_major(shape.size());
  if (shape.size() == 4 && std::abs(view.strides.back()) != 1 &&
      View::dense(0, shape, ops::to_channels_last(4)).reshaped(view.shape)) {
    order = ops::to_channels_last(4);
  }
  const View result = builder.allocate_for(value, order);
  if (const std::optional<View> target = result.reshaped(view.shape))
    return copy(builder, *target, view);
  const View dense = copy_in_order(builder, view, row_major(view.rank()));
  copy(builder, result, dense.reshaped(shape).value());
}

void lower_reshape(Builder& builder, const Node& node, int /*code*/) {
  bind_reshaped(builder, node.output(), builder.view_of(node.input(0)));
}

void lower_permutation(Builder& builder, const Node& node, int /*code*/) {
  const View source = builder.view_of(node.input(0));
  const BoundOperator op(node);
  const auto [shape, order] =
      dynamic_cast<const ops::PermutingOperator&>(*op).permutation(source.shape);
  bind_reshaped(builder, node.output(), source.reshaped(shape).value().permuted(order));
}

void lower_slice(Builder& builder, const Node& node, int /*code*/) {
  View view = builder.view_of(node.input(0));
  size_t axis = 0;
  for (const ops::SliceRange& range : ops::slice_ranges(node, Operands(input_facts(node))))
    view = view.part(axis++, range.start.number(), range.count.number(), range.step);
  builder.bind(node.output(), view);
}

void lower_split(Builder& builder, const Node& node, int /*code*/) {
  const View whole = builder.view_of(node.input(0));
  const size_t axis = axis_of(node, 0);
  int64_t start = 0;
  for (const Value* output : node.outputs()) {
    const int64_t size = shape_of(output)[axis];
    builder.bind(output, whole.part(axis, start, size));
    start += size;
  }
}

void lower_expand(Builder& builder, const Node& node, int /*code*/) {
  builder.bind(node.output(), builder.view_of(node.input(0)).broadcast_to(shape_of(node.output())));
}

void lower_tile(Builder& builder, const Node& node, int /*code*/) {
  const Shape shape = shape_of(node.output());
  View view = builder.view_of(node.input(0));
  for (size_t axis = shape.size(); axis-- > 0;) {
    view = view.with_unit_axis(axis);
    view.shape[axis] = shape[axis] / view.shape[axis + 1];
  }
  bind_reshaped(builder, node.output(), view);
}

void lower_concat(Builder& builder, const Node& node, int /*code*/) {
  const size_t axis = axis_of(node, 0);
  Shape order = row_major(shape_of(node.output()).size());
  for (const Value* input : node.inputs()) {
    if (!input->facts.constant) order = builder.view_of(input).order();
  }
  const View whole = builder.allocate_for(node.output(), order);
  int64_t start = 0;
  for (const Value* input : node.inputs()) {
    const int64_t size = shape_of(input)[axis];
    if (size == 0) continue;
    const View part = whole.part(axis, start, size);
    const View source = builder.view_of(input);
    if (source != part) copy(builder, part, source);
    start += size;
  }
}

}  // namespace kerf::vulkan

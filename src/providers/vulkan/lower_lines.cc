// Reductions and normalizations, which work on lines that run along some axes.
#include <algorithm>
#include <bit>

#include "ops/bound_operator.h"
#include "ops/integer_list.h"
#include "ops/normalization/group_statistics.h"
#include "providers/vulkan/lowerings.h"
#include "providers/vulkan/walks.h"

namespace kerf::vulkan {
namespace {

/// How many invocations share a line.
int64_t choose_members(int64_t length, bool is_dense) {
  // Each has a few elements. Lines that lie side by side are read eight or more at a time.
  int64_t members = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(length))) / 4;
  members = std::clamp<int64_t>(members, 1, is_dense ? kGroupSize : kGroupSize / 8);
  while (length > members * kLongestLoop) members *= 2;
  if (members > kGroupSize) fail(ErrorCode::Unsupported, "it reduces {} elements at once", length);
  return members;
}

/// The views are the result, the source, and perhaps a scale and a bias. All broadcast to the
/// source, whose lines run along the marked axes.
void add_lines(Builder& builder, int variant, std::vector<View> views,
               const std::vector<bool>& marked, const Function& function = {}) {
  const Shape shape = views[1].shape;
  for (View& view : views) view = view.broadcast_to(shape);
  Shape kept;
  Shape along;
  for (const int64_t axis : views[1].order()) (marked[axis] ? along : kept).push_back(axis);

  // If the shader's two axes cannot follow all the strides, it works on dense copies.
  const View result = views[0];
  const bool needs_copies = merge_axes(views, along).size() > 2;
  const bool needs_own_result = needs_copies && variant >= kSoftmax;
  Shape order = kept;
  for (const int64_t axis : along) order.push_back(axis);
  for (size_t i = 1; needs_copies && i < views.size(); ++i)
    views[i] = copy_in_order(builder, views[i], order);
  if (needs_own_result) views[0] = builder.allocate(shape, order);

  WalkAxes line = merge_axes(views, along);
  while (line.size() < 2) line.insert(line.begin(), WalkAxis());
  const int64_t members =
      choose_members(line[0].size * line[1].size, std::abs(line[1].strides[1]) == 1);
  add_walk(builder, {{Shader::Lines, variant}, line, function, members, members}, views,
           merge_axes(views, kept));
  if (needs_own_result) copy(builder, result, views[0]);
}

std::vector<bool> axes_from(size_t first, size_t rank) {
  std::vector<bool> marked(rank);
  for (size_t axis = first; axis < rank; ++axis) marked[axis] = true;
  return marked;
}

std::vector<bool> reduced_axes(const Node& node, size_t rank) {
  if (node.op_type.starts_with("Global")) return axes_from(2, rank);
  const Shape axes = ops::IntegerList(node, "axes", 1).numbers(Operands(input_facts(node)));
  if (!axes.empty()) return mark_axes(axes, rank);
  return axes_from(node.attributes.flag("noop_with_empty_axes") ? rank : 0, rank);
}

Function epsilon_of(const Node& node) { return {.alpha = node.attributes.real("epsilon", 1e-5F)}; }

}  // namespace

void lower_reduction(Builder& builder, const Node& node, int code) {
  const View source = builder.view_of(node.input(0));
  const std::vector<bool> reduced = reduced_axes(node, source.rank());
  Shape shape = source.shape;
  for (size_t axis = 0; axis < shape.size(); ++axis) shape[axis] = reduced[axis] ? 1 : shape[axis];
  const View result = builder.allocate(shape, source.order());
  const int function = node.is("ReduceL2") ? kSqrt : node.is("ReduceLogSum") ? kLogarithm : 0;
  add_lines(builder, code, {result, source}, reduced, {function});
  bind_reshaped(builder, node.output(), result);
}

void lower_softmax(Builder& builder, const Node& node, int code) {
  const View source = builder.view_of(node.input(0));
  const bool flattens = node.opset < 13;
  const size_t axis = axis_of(node, flattens ? 1 : -1);
  std::vector<bool> marked = axes_from(flattens ? axis : source.rank(), source.rank());
  marked[axis] = true;
  add_lines(builder, code, {builder.allocate_for(node.output(), source.order()), source}, marked);
}

void lower_layer_normalization(Builder& builder, const Node& node, int code) {
  const View source = builder.view_of(node.input(0));
  add_lines(
      builder, code,
      {builder.allocate_for(node.output(), source.order()), source, builder.view_of(node.input(1)),
       node.input(2) ? builder.view_of(node.input(2)) : builder.scalar(0)},
      axes_from(axis_of(node, -1), source.rank()), epsilon_of(node));
}

void lower_group_normalization(Builder& builder, const Node& node, int code) {
  const ops::Grouping grouping = ops::Grouping::of(node);
  const View source = builder.view_of(node.input(0));
  const int64_t groups = grouping.groups.value_or(source.shape[1]);
  Shape grouped = source.with_unit_axis(1).shape;
  grouped[1] = groups;
  grouped[2] /= groups;
  Shape parameters(grouped.size(), 1);
  parameters[1] = groups;
  parameters[2] = grouping.scales_groups ? 1 : grouped[2];

  std::vector<View> views = {builder.allocate_for(node.output(), source.order()), source};
  for (View& view : views) view = view.reshaped(grouped).value();
  for (const size_t input : {1, 2}) {
    const View given = builder.view_of(node.input(input));
    const View dense =
        given.is_row_major() ? given : copy_in_order(builder, given, row_major(given.rank()));
    views.push_back(dense.reshaped(parameters).value());
  }
  add_lines(builder, code, views, axes_from(2, grouped.size()), epsilon_of(node));
}

}  // namespace kerf::vulkan

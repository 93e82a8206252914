// Matrix products.
#include "passes/match.h"
#include "providers/vulkan/lowerings.h"
#include "providers/vulkan/walks.h"
#include "providers/vulkan/windows.h"

namespace kerf::vulkan {
namespace {

/// Up to three axes of rows become those of pixels, and the columns their channels.
View rows_as_image(View rows) {
  while (rows.rank() < 4) rows = rows.with_unit_axis(0);
  return rows.permuted({0, 3, 1, 2});
}

/// A product with a constant matrix, which is packed as the filter of a pointwise convolution.
void multiply_by_weights(Builder& builder, const View& result, const View& left,
                         const Filter& filter, const Epilogue& epilogue) {
  const size_t last = result.rank() - 1;
  ConvolutionTask task{rows_as_image(result), rows_as_image(with_dense_axis(builder, left, last))};
  task.filter = filter;
  if (epilogue.residual) {
    const View residual = builder.view_of(epilogue.residual).broadcast_to(result.shape);
    task.residual = rows_as_image(with_dense_axis(builder, residual, last));
  }
  convolve(builder, task, epilogue);
}

/// The views are the result, the two factors and the residual. Each has at least two axes.
void multiply_views(Builder& builder, std::array<View, kBindings> views, const Epilogue& epilogue) {
  const size_t row_axis = views[0].rank() - 2;
  WalkAxes matrix = {{views[0].shape[row_axis]}, {views[0].shape.back()}};
  const int64_t depth = views[1].shape.back();
  for (size_t i = 0; i < views.size(); ++i) {
    Shape shape = views[0].shape;
    if (i == 1 || i == 2) shape[row_axis + 2 - i] = depth;
    views[i] = views[i].broadcast_to(shape);
    for (const size_t j : {0, 1}) matrix[j].strides[i] = views[i].strides[row_axis + j];
  }
  const Tiling tiling = choose_tiling(matrix[0].size, matrix[1].size, depth);
  add_walk(builder,
           {.specialization = {Shader::MatrixProduct, tiling.variant, 0, epilogue.residual_place},
            .inner = matrix,
            .function = epilogue.function,
            .count = depth,
            .invocations = tiling.groups * kGroupSize},
           views, merge_axes(views, row_major(row_axis)));
}

View transposed_matrices(const View& view) {
  Shape order = row_major(view.rank());
  if (order.size() >= 2) std::swap(order[order.size() - 2], order.back());
  return view.permuted(order);
}

bool has_packed_weights(const Node& node) {
  const Facts& right = node.input(1)->facts;
  return right.constant && right.has_rank(2) && shape_of(node.input(0)).size() <= 4;
}

/// Of a MatMul's or a Gemm's first two inputs. There is a bias only if it has_packed_weights().
void multiply(Builder& builder, const Node& node, const View& result, const Value* bias,
              const Epilogue& epilogue) {
  View left = builder.view_of(node.input(0));
  if (node.attributes.flag("transA")) left = transposed_matrices(left);
  const bool is_transposed = node.attributes.flag("transB");
  if (has_packed_weights(node)) {
    const WeightPtr& weights = node.input(1)->facts.constant;
    const Filter::Axis rows{weights->shape()[0], weights->shape()[1]};
    const Filter::Axis columns{weights->shape()[1], 1};
    return multiply_by_weights(builder, result, left,
                               {.weights = weights,
                                .bias = bias ? bias->facts.constant : nullptr,
                                .inputs = is_transposed ? columns : rows,
                                .outputs = is_transposed ? rows : columns},
                               epilogue);
  }

  const View right = builder.view_of(node.input(1));
  // Without a residual, any view that broadcasts will do.
  const View residual = epilogue.residual ? builder.view_of(epilogue.residual) : builder.scalar(0);
  std::array views = {result, left, is_transposed ? transposed_matrices(right) : right,
                      residual.broadcast_to(result.shape)};
  // A vector on the right is a column, and one on the left is a row.
  if (right.rank() == 1) {
    for (const size_t i : {0, 2, 3}) views[i] = views[i].with_unit_axis(views[i].rank());
  }
  if (left.rank() == 1) {
    for (const size_t i : {0, 1, 3}) views[i] = views[i].with_unit_axis(views[i].rank() - 1);
  }
  multiply_views(builder, views, epilogue);
}

/// Also adds `addend`, unless that is null, and all that an epilogue can take.
void multiply_and_finish(Builder& builder, const Node& node, const Value* addend) {
  Epilogue epilogue{node.output()};
  const Value* bias = nullptr;
  if (has_packed_weights(node) && !addend) {
    bias = epilogue.take_bias(builder);
  } else if (has_packed_weights(node) && match::is_row_constant(addend, node.output())) {
    bias = addend;
  } else if (addend) {
    epilogue.residual = addend;
    epilogue.residual_place = kResidualBeforeFunction;
  }
  epilogue.take_all(builder);
  const View result =
      builder.allocate_for(epilogue.value, row_major(shape_of(node.output()).size()));
  multiply(builder, node, result, bias, epilogue);
}

}  // namespace

void lower_matrix_product(Builder& builder, const Node& node, int /*code*/) {
  multiply_and_finish(builder, node, nullptr);
}

void lower_gemm(Builder& builder, const Node& node, int /*code*/) {
  const float alpha = node.attributes.real("alpha", 1);
  const float beta = node.attributes.real("beta", 1);
  const Value* addend = beta == 0 ? nullptr : node.input(2);
  if (alpha == 1 && (beta == 1 || !addend)) return multiply_and_finish(builder, node, addend);

  const Shape shape = shape_of(node.output());
  const Shape order = row_major(shape.size());
  const View product = builder.allocate(shape, order);
  multiply(builder, node, product, nullptr, {node.output()});
  View scaled = builder.scalar(0);
  if (addend) {
    scaled = builder.allocate(shape, order);
    combine(builder, kMultiply, {scaled, builder.view_of(addend), builder.scalar(beta)});
  }
  combine(builder, kMultiplyAdd,
          {builder.allocate_for(node.output(), order), product, builder.scalar(alpha), scaled});
}

}  // namespace kerf::vulkan

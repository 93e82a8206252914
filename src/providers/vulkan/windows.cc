#include "providers/vulkan/windows.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "providers/vulkan/walks.h"

namespace kerf::vulkan {
namespace {

int narrow(int64_t number) {
  if (std::abs(number) > INT32_MAX / 2) fail(ErrorCode::Unsupported, "its window is too large");
  return static_cast<int>(number);
}

Pixels pixels_of(const View& image) {
  return {narrow(image.offset), narrow(image.strides[0]), narrow(image.strides[2]),
          narrow(image.strides[3])};
}

Slide slide_of(int64_t inputs, int64_t outputs, const kernels::WindowAxis& axis) {
  return {narrow(inputs),      narrow(outputs),       narrow(axis.kernel),
          narrow(axis.stride), narrow(axis.dilation), narrow(axis.pad_begin)};
}

void require_few_taps(int64_t taps) {
  if (taps > kLongestLoop) fail(ErrorCode::Unsupported, "its window has {} taps", taps);
}

Window window_of(const View& result, const View& source, const kernels::WindowAxis& y,
                 const kernels::WindowAxis& x) {
  return {.y = slide_of(source.shape[2], result.shape[2], y),
          .x = slide_of(source.shape[3], result.shape[3], x),
          .result = pixels_of(result),
          .source = pixels_of(source),
          .channel_stride = narrow(source.strides[1]),
          .images = narrow(result.shape[0]),
          .channels = narrow(result.shape[1])};
}

/// For a shader whose invocations have four channels of this many pixels in a row.
size_t groups_for_runs(const View& result, int64_t pixels) {
  const Shape& shape = result.shape;
  return ceil_divide(shape[0] * ceil_divide(shape[1], 4) * shape[2] * ceil_divide(shape[3], pixels),
                     kGroupSize);
}

}  // namespace

View with_dense_axis(Builder& builder, const View& view, size_t axis) {
  if (view.strides[axis] == 1 || view.shape[axis] == 1) return view;
  Shape order = row_major(view.rank());
  std::rotate(order.begin() + static_cast<ptrdiff_t>(axis),
              order.begin() + static_cast<ptrdiff_t>(axis) + 1, order.end());
  return copy_in_order(builder, view, order);
}

Tiling choose_tiling(int64_t rows, int64_t columns, int64_t depth) {
  if (depth > 16 * kLongestLoop)
    fail(ErrorCode::Unsupported, "each of its results is a sum of {} products", depth);
  if (rows <= kTileRows / 8) return {kSingleRow, rows * ceil_divide(columns, kSingleRowColumns)};
  // A wider tile loads less for each product, unless a quarter or more of its work is padding.
  int width = 64;
  while (width > 16 && 4 * round_up(columns, width / 2) <= 3 * round_up(columns, width)) width /= 2;
  return {width, ceil_divide(rows, kTileRows) * ceil_divide(columns, width)};
}

void convolve(Builder& builder, const ConvolutionTask& task, const Epilogue& epilogue) {
  const Filter& filter = task.filter;
  const std::array views = {task.result, task.source, pack_filter(builder, filter),
                            epilogue.residual ? task.residual : task.source};
  Convolution layer{.window = window_of(views[0], views[1], task.y, task.x),
                    .residual = pixels_of(views[3]),
                    .groups = narrow(filter.groups.size),
                    .input_channels = narrow(filter.inputs.size),
                    .alpha = epilogue.function.alpha,
                    .beta = epilogue.function.beta};
  layer.window.y.taps = narrow(filter.y.size);
  layer.window.x.taps = narrow(filter.x.size);
  const int64_t taps = filter.y.size * filter.x.size;
  Dispatch dispatch{{Shader::Depthwise, 0, epilogue.function.code, epilogue.residual_place}};
  if (filter.is_depthwise()) {
    require_few_taps(taps);
    dispatch.groups = groups_for_runs(task.result, kDepthwisePixels);
  } else {
    const Shape& shape = task.result.shape;
    const Tiling tiling = choose_tiling(shape[0] * shape[2] * shape[3], filter.outputs.size,
                                        taps * round_up(filter.inputs.size, 4));
    layer.window.channels = narrow(filter.outputs.size);
    dispatch.specialization.shader = Shader::Convolution;
    dispatch.specialization.variant = tiling.variant;
    dispatch.groups = tiling.groups * filter.groups.size;
  }
  dispatch.constants = {.convolution = layer};
  builder.add(dispatch, views);
}

void pool(Builder& builder, int variant, bool counts_padding, const View& result,
          const View& source, const kernels::Window& window) {
  const auto& [batch, depth, y, x] = window;
  require_few_taps(y.kernel * x.kernel);
  const int64_t padded = counts_padding ? 1 : 0;
  const Pooling pooling{.window = window_of(result, source, y, x),
                        .first_y = narrow(-padded * y.pad_begin),
                        .first_x = narrow(-padded * x.pad_begin),
                        .end_y = narrow(y.input + padded * y.pad_end),
                        .end_x = narrow(x.input + padded * x.pad_end)};
  builder.add({.specialization = {Shader::Pooling, variant},
               .groups = groups_for_runs(result, 1),
               .constants = {.pooling = pooling}},
              std::array{result, source});
}

}  // namespace kerf::vulkan

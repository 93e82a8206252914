// Convolutions and poolings, of one or two spatial axes. Their results are channels-last.
#include <numeric>

#include "base/arithmetic.h"
#include "ops/movement/transpose.h"
#include "ops/spatial/sliding_window.h"
#include "providers/vulkan/lowerings.h"
#include "providers/vulkan/windows.h"

namespace kerf::vulkan {
namespace {

/// A signal becomes an image of one row.
View as_image(const View& view) { return view.rank() == 3 ? view.with_unit_axis(2) : view; }

/// Shaders load four channels at once where those lie side by side. A picture's few planes are read
/// as quickly where they are.
View source_image(Builder& builder, const Node& node) {
  const View image = as_image(builder.view_of(node.input(0)));
  return image.shape[1] <= 4 ? image : with_dense_axis(builder, image, 1);
}

View result_image(Builder& builder, const Value* value) {
  return as_image(builder.allocate_for(value, ops::to_channels_last(shape_of(value).size())));
}

ops::ImageDims image_dims(const Node& node) {
  return ops::ImageDims::of(*node.input(0)->facts.dims, ops::ChannelOrder::First);
}

/// All but the window. The weights are [first, second, taps...], where the first axis has the
/// channels of all groups.
ConvolutionTask convolution_task(Builder& builder, const Node& node, Epilogue& epilogue) {
  epilogue.take_all(builder);
  ConvolutionTask task{result_image(builder, epilogue.value), source_image(builder, node)};
  if (epilogue.residual) {
    const View residual = builder.view_of(epilogue.residual).broadcast_to(shape_of(epilogue.value));
    task.residual = with_dense_axis(builder, as_image(residual), 1);
  }
  const WeightPtr& weights = node.input(1)->facts.constant;
  const View all = as_image(View::dense(0, weights->shape(), row_major(weights->shape().size())));
  const int64_t groups = node.attributes.integer("group", 1);
  const Filter::Axis first{all.shape[0] / groups, all.strides[0]};
  const Filter::Axis second{all.shape[1], all.strides[1]};
  const bool is_transposed = node.is("ConvTranspose");
  task.filter = {.weights = weights,
                 .bias = node.input(2) ? node.input(2)->facts.constant : nullptr,
                 .groups = {groups, first.size * first.stride},
                 .inputs = is_transposed ? first : second,
                 .outputs = is_transposed ? second : first,
                 .y = {all.shape[2], all.strides[2]},
                 .x = {all.shape[3], all.strides[3]}};
  return task;
}

/// Narrows a transposed convolution to the results on an axis that lie a stride apart, from `phase`
/// on. The same few taps reach them all, so they are those of a plain convolution.
void keep_phase(ConvolutionTask& task, size_t axis, int64_t phase,
                const kernels::WindowAxis& spread) {
  const int64_t count = ceil_divide(spread.input - phase, spread.stride);
  task.result = task.result.part(axis, phase, count, spread.stride);
  if (task.residual.rank() > 0)
    task.residual = task.residual.part(axis, phase, count, spread.stride);

  const auto distance = [&](int64_t tap) {
    return phase + spread.pad_begin - tap * spread.dilation;
  };
  int64_t first = 0;
  while (first < spread.kernel && distance(first) % spread.stride != 0) ++first;
  const int64_t common = std::gcd(spread.stride, spread.dilation);
  const int64_t step = spread.stride / common;
  Filter::Axis& taps = axis == 2 ? task.filter.y : task.filter.x;
  task.filter.offset += first * taps.stride;
  taps = {ceil_divide(spread.kernel - first, step), step * taps.stride};
  (axis == 2 ? task.y : task.x) = {.dilation = -spread.dilation / common,
                                   .pad_begin = -distance(first) / spread.stride};
}

}  // namespace

void lower_convolution(Builder& builder, const Node& node, int /*code*/) {
  const ops::SlidingWindow sliding(node.attributes);
  const kernels::Window window =
      sliding.resolve(image_dims(node), sliding.kernel_of(*node.input(1)->facts.dims));
  Epilogue epilogue{node.output()};
  ConvolutionTask task = convolution_task(builder, node, epilogue);
  task.y = window.height;
  task.x = window.width;
  convolve(builder, task, epilogue);
}

void lower_transposed_convolution(Builder& builder, const Node& node, int /*code*/) {
  constexpr int64_t kMostPhases = 4096;
  const ops::SlidingWindow sliding(node.attributes);
  const kernels::Window window =
      sliding.resolve_spread(image_dims(node), sliding.kernel_of(*node.input(1)->facts.dims));
  const int64_t rows = std::min(window.height.stride, window.height.input);
  const int64_t columns = std::min(window.width.stride, window.width.input);
  if (rows * columns > kMostPhases) fail(ErrorCode::Unsupported, "its strides are too long");
  Epilogue epilogue{node.output()};
  const ConvolutionTask whole = convolution_task(builder, node, epilogue);
  for (int64_t phase = 0; phase < rows * columns; ++phase) {
    ConvolutionTask task = whole;
    keep_phase(task, 2, phase / columns, window.height);
    keep_phase(task, 3, phase % columns, window.width);
    // Some phases have only the bias.
    if (task.filter.x.size == 0) task.filter.y.size = 0;
    task.filter.x.size = std::max<int64_t>(task.filter.x.size, 1);
    convolve(builder, task, epilogue);
  }
}

void lower_pooling(Builder& builder, const Node& node, int code) {
  const ops::SlidingWindow sliding(node.attributes);
  const View source = source_image(builder, node);
  pool(builder, code, node.attributes.flag("count_include_pad"),
       result_image(builder, node.output()), source,
       sliding.resolve(image_dims(node), sliding.kernel_shape()));
}

}  // namespace kerf::vulkan

#include "ops/spatial/sliding_window.h"

#include <algorithm>
#include <array>

#include "base/fail.h"
#include "kerf/text.h"
#include "ops/operands.h"
#include "ops/shape_rules.h"

namespace kerf::ops {
namespace {

/// No real window has a setting near this, and below it the geometry cannot overflow.
constexpr int64_t kLargestSetting = int64_t{1} << 20;

int64_t setting(const Shape& list, size_t index, size_t expected, int64_t least,
                std::string_view name) {
  if (list.empty()) return least;
  if (list.size() != expected || list[index] < least || list[index] > kLargestSetting) {
    fail(ErrorCode::InvalidModel, "its {} is {}, but must be {} numbers from {} to {}", name,
         format_shape(list), expected, least, kLargestSetting);
  }
  return list[index];
}

int64_t extent(const kernels::WindowAxis& axis) { return (axis.kernel - 1) * axis.dilation + 1; }

void require_rank(const Shape& kernel, const Dims& space) {
  if (kernel.size() != space.size()) {
    fail(ErrorCode::InvalidModel, "the kernel {} does not suit {} spatial axes",
         format_shape(kernel), space.size());
  }
}

}  // namespace

ImageDims ImageDims::of(const Dims& dims, ChannelOrder order) {
  if (dims.size() < 3 || dims.size() > 5) {
    fail(dims.size() < 3 ? ErrorCode::InvalidModel : ErrorCode::Unsupported,
         "its input must have a batch, channels and one to three spatial axes");
  }
  if (order == ChannelOrder::First) return {dims[0], dims[1], {dims.begin() + 2, dims.end()}};
  return {dims[0], dims.back(), {dims.begin() + 1, dims.end() - 1}};
}

Dims ImageDims::joined(ChannelOrder order) const {
  Dims dims = space;
  dims.insert(order == ChannelOrder::First ? dims.begin() : dims.end(), channels);
  dims.insert(dims.begin(), batch);
  return dims;
}

SlidingWindow::SlidingWindow(const Attributes& attributes)
    : kernel_shape_(attributes.integers("kernel_shape")),
      strides_(attributes.integers("strides")),
      dilations_(attributes.integers("dilations")),
      pads_(attributes.integers("pads")),
      output_padding_(attributes.integers("output_padding")),
      output_shape_(attributes.integers("output_shape")),
      padding_(attributes.choice<Padding>("auto_pad", {{"NOTSET", Padding::Explicit},
                                                       {"", Padding::Explicit},
                                                       {"SAME_UPPER", Padding::SameUpper},
                                                       {"SAME_LOWER", Padding::SameLower},
                                                       {"VALID", Padding::Valid}})),
      rounds_up_(attributes.flag("ceil_mode")) {}

kernels::WindowAxis SlidingWindow::axis_settings(size_t axis, const Shape& kernel) const {
  const size_t rank = kernel.size();
  const bool is_padded = padding_ == Padding::Explicit;
  return {.kernel = setting(kernel, axis, rank, 1, "kernel"),
          .stride = setting(strides_, axis, rank, 1, "strides"),
          .dilation = setting(dilations_, axis, rank, 1, "dilations"),
          .pad_begin = is_padded ? setting(pads_, axis, 2 * rank, 0, "pads") : 0,
          .pad_end = is_padded ? setting(pads_, rank + axis, 2 * rank, 0, "pads") : 0};
}

Dim SlidingWindow::output_size(const Dim& input, const kernels::WindowAxis& axis) const {
  if (keeps_size()) return ceil_divide(input, axis.stride);
  const Dim slack = input + (axis.pad_begin + axis.pad_end - extent(axis));
  // With ceil_mode, a last window may hang over the end, but must not start in the padding there.
  Dim size = rounds_up_ ? minimum(ceil_divide(slack, axis.stride) + 1,
                                  ceil_divide(input + axis.pad_begin, axis.stride))
                        : floor_divide(slack, axis.stride) + 1;
  if (size.is_number() && size.number() < 1) {
    fail(ErrorCode::InvalidModel, "a window of {} does not fit an axis of {}; give a larger input",
         extent(axis), input.to_string());
  }
  return size;
}

Dims SlidingWindow::output_space(const Dims& space, const Shape& kernel) const {
  require_rank(kernel, space);
  Dims sizes;
  for (size_t axis = 0; axis < space.size(); ++axis)
    sizes.push_back(output_size(space[axis], axis_settings(axis, kernel)));
  return sizes;
}

kernels::Window SlidingWindow::resolve(const ImageDims& image, const Shape& kernel) const {
  std::array<kernels::WindowAxis, 3> axes;
  for (size_t index = 0; index < kernel.size(); ++index) {
    kernels::WindowAxis& axis = axes[axes.size() - kernel.size() + index];
    axis = axis_settings(index, kernel);
    axis.input = image.space[index].number();
    axis.output = output_size(axis.input, axis).number();
    if (keeps_size())
      share_padding((axis.output - 1) * axis.stride + extent(axis) - axis.input, axis);
  }
  return {.batch = image.batch.number(), .depth = axes[0], .height = axes[1], .width = axes[2]};
}

void SlidingWindow::share_padding(int64_t total, kernels::WindowAxis& axis) const {
  total = std::max<int64_t>(total, 0);
  axis.pad_begin = padding_ == Padding::SameUpper ? total / 2 : total - total / 2;
  axis.pad_end = total - axis.pad_begin;
}

Dim SlidingWindow::covered_size(const Dim& input, size_t axis, const Shape& kernel) const {
  const kernels::WindowAxis settings = axis_settings(axis, kernel);
  return (input - 1) * settings.stride + extent(settings) +
         setting(output_padding_, axis, kernel.size(), 0, "output_padding");
}

Dims SlidingWindow::spread_space(const Dims& space, const Shape& kernel) const {
  require_rank(kernel, space);
  const size_t rank = space.size();
  // Some exporters write the batch and the channels too.
  if (!output_shape_.empty() && output_shape_.size() != rank && output_shape_.size() != rank + 2) {
    fail(ErrorCode::InvalidModel, "its output_shape {} does not suit {} spatial axes",
         format_shape(output_shape_), rank);
  }
  Dims sizes;
  for (size_t axis = 0; axis < rank; ++axis) {
    const kernels::WindowAxis settings = axis_settings(axis, kernel);
    Dim size = covered_size(space[axis], axis, kernel) - (settings.pad_begin + settings.pad_end);
    if (keeps_size()) size = space[axis] * settings.stride;
    if (!output_shape_.empty()) size = output_shape_[output_shape_.size() - rank + axis];
    if (is_negative(size)) {
      fail(ErrorCode::InvalidModel,
           "an axis of {} would get the size {}; give a larger input, or less padding",
           space[axis].to_string(), size.number());
    }
    sizes.push_back(size);
  }
  return sizes;
}

kernels::Window SlidingWindow::resolve_spread(const ImageDims& image, const Shape& kernel) const {
  const Dims sizes = spread_space(image.space, kernel);
  std::array<kernels::WindowAxis, 3> axes;
  for (size_t index = 0; index < kernel.size(); ++index) {
    kernels::WindowAxis& axis = axes[axes.size() - kernel.size() + index];
    axis = axis_settings(index, kernel);
    axis.input = sizes[index].number();
    axis.output = image.space[index].number();
    if (keeps_size() || !output_shape_.empty())
      share_padding(covered_size(axis.output, index, kernel).number() - axis.input, axis);
  }
  return {.batch = image.batch.number(), .depth = axes[0], .height = axes[1], .width = axes[2]};
}

Shape SlidingWindow::kernel_of(const Dims& filter) const {
  const std::optional<Shape> actual = to_shape({filter.begin() + 2, filter.end()});
  if (!actual && kernel_shape_.empty()) throw Undecided();
  if (actual && !kernel_shape_.empty() && *actual != kernel_shape_) {
    fail(ErrorCode::InvalidModel, "its kernel_shape {} differs from that of its weights",
         format_shape(kernel_shape_));
  }
  return actual.value_or(kernel_shape_);
}

}  // namespace kerf::ops

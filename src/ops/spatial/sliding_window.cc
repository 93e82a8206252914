#include "ops/spatial/sliding_window.h"

#include <algorithm>
#include <array>

#include "base/fail.h"
#include "kerf/text.h"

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
  if (padding_ == Padding::SameUpper || padding_ == Padding::SameLower)
    return ceil_divide(input, axis.stride);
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
  if (kernel.size() != space.size()) {
    fail(ErrorCode::InvalidModel, "the kernel {} does not suit {} spatial axes",
         format_shape(kernel), space.size());
  }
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
    if (padding_ == Padding::SameUpper || padding_ == Padding::SameLower) {
      const int64_t total =
          std::max<int64_t>((axis.output - 1) * axis.stride + extent(axis) - axis.input, 0);
      axis.pad_begin = padding_ == Padding::SameUpper ? total / 2 : total - total / 2;
      axis.pad_end = total - axis.pad_begin;
    }
  }
  return {.batch = image.batch.number(), .depth = axes[0], .height = axes[1], .width = axes[2]};
}

}  // namespace kerf::ops

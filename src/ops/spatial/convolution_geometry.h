#pragma once

#include "base/fail.h"
#include "kernels/convolution.h"
#include "ops/operands.h"
#include "ops/shape_rules.h"
#include "ops/spatial/sliding_window.h"
#include "tensor/shape.h"

namespace kerf::ops {

/// The attributes and the shape rule, for either order of channels and any type. The inputs
/// are the image and the filter; what follows them is the operator's to check.
class ConvolutionGeometry {
 public:
  explicit ConvolutionGeometry(const Attributes& attributes)
      : window_(attributes), groups_(attributes.integer("group", 1)) {
    if (groups_ < 1) fail(ErrorCode::InvalidModel, "it has {} groups", groups_);
  }

  Dims output_dims(const Operands& inputs, ChannelOrder order) const {
    const ImageDims image = ImageDims::of(inputs.dims(0), order);
    const Dims& filter = inputs.dims(1);
    if (filter.size() != inputs.rank(0)) {
      fail(ErrorCode::InvalidModel, "its input and its weights must have the same number of axes");
    }
    if (differ(image.channels, filter[1] * groups_)) {
      fail(ErrorCode::InvalidModel, "its weights expect {} input channels, but the input has {}",
           (filter[1] * groups_).number(), image.channels.number());
    }
    require_channel_groups(filter[0], groups_);
    return ImageDims{image.batch, filter[0], window_.output_space(image.space, kernel(inputs))}
        .joined(order);
  }

  int64_t groups() const { return groups_; }

  /// Whether each window is one pixel of the image, and never padding.
  bool reads_one_pixel(const Shape& filter) const {
    const size_t axes = filter.size() - 2;
    if (element_count(filter, 2, filter.size()) != 1) return false;
    const kernels::Window window = window_.resolve({1, 1, Dims(axes, 1)}, Shape(axes, 1));
    const auto is_padded = [](const kernels::WindowAxis& axis) {
      return axis.pad_begin != 0 || axis.pad_end != 0;
    };
    return !is_padded(window.depth) && !is_padded(window.height) && !is_padded(window.width);
  }

  /// For a dense image whose sizes are all numbers.
  kernels::ConvolutionShape resolve(const Operands& inputs, ChannelOrder order) const {
    const ImageDims image = ImageDims::of(inputs.dims(0), order);
    return {.window = window_.resolve(image, kernel(inputs)),
            .in_channels = static_cast<size_t>(image.channels.number()),
            .out_channels = static_cast<size_t>(inputs.shape(1)[0]),
            .groups = static_cast<size_t>(groups_),
            .in_stride = static_cast<size_t>(image.channels.number())};
  }

  static double flops_per_output(const Operands& inputs) {
    return 2 * static_cast<double>(element_count(inputs.shape(1), 1, inputs.rank(1)));
  }

 private:
  Shape kernel(const Operands& inputs) const { return window_.kernel_of(inputs.dims(1)); }

  SlidingWindow window_;
  int64_t groups_;
};

}  // namespace kerf::ops

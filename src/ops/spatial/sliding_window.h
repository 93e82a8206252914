#pragma once

#include <span>

#include "graph/graph.h"
#include "kernels/window.h"

namespace kerf::ops {

/// Where an image keeps its channels. ONNX has them first; the tuned kernels want them last.
enum class ChannelOrder { First, Last };

/// An image's shape taken apart.
struct ImageDims {
  Dim batch;
  Dim channels;
  Dims space;

  /// Throws unless there are one to three spatial axes.
  static ImageDims of(const Dims& dims, ChannelOrder order);
  Dims joined(ChannelOrder order) const;
};

/// The attributes that convolutions and poolings share.
class SlidingWindow {
 public:
  explicit SlidingWindow(const Attributes& attributes);

  /// Empty if a convolution leaves it to its weights.
  const Shape& kernel_shape() const { return kernel_shape_; }

  Dims output_space(const Dims& space, const Shape& kernel) const;

  /// The geometry for an image whose sizes are all numbers.
  kernels::Window resolve(const ImageDims& image, const Shape& kernel) const;

 private:
  enum class Padding { Explicit, SameUpper, SameLower, Valid };

  /// All of one axis's geometry that does not depend on its size.
  kernels::WindowAxis axis_settings(size_t axis, const Shape& kernel) const;
  Dim output_size(const Dim& input, const kernels::WindowAxis& axis) const;

  Shape kernel_shape_;
  Shape strides_;
  Shape dilations_;
  Shape pads_;
  Padding padding_;
  bool rounds_up_;
};

}  // namespace kerf::ops

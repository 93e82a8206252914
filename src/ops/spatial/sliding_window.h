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

  /// The same for the transposed operation, which spreads each pixel of `space` over a window.
  Dims spread_space(const Dims& space, const Shape& kernel) const;
  /// The window slides over that operation's result, so its inputs and outputs are swapped.
  kernels::Window resolve_spread(const ImageDims& image, const Shape& kernel) const;

  /// The kernel of a convolution with these weights, which must agree with kernel_shape().
  Shape kernel_of(const Dims& filter) const;

 private:
  enum class Padding { Explicit, SameUpper, SameLower, Valid };

  /// All of one axis's geometry that does not depend on its size.
  kernels::WindowAxis axis_settings(size_t axis, const Shape& kernel) const;
  Dim output_size(const Dim& input, const kernels::WindowAxis& axis) const;
  /// The size that the windows of `input` pixels cover, before any padding is cut off.
  Dim covered_size(const Dim& input, size_t axis, const Shape& kernel) const;
  bool keeps_size() const {
    return padding_ == Padding::SameUpper || padding_ == Padding::SameLower;
  }
  void share_padding(int64_t total, kernels::WindowAxis& axis) const;

  Shape kernel_shape_;
  Shape strides_;
  Shape dilations_;
  Shape pads_;
  Shape output_padding_;
  Shape output_shape_;
  Padding padding_;
  bool rounds_up_;
};

/// The pixels of one image that the window slides over, and the positions that it takes there.
inline int64_t input_plane(const kernels::Window& window) {
  return window.depth.input * window.height.input * window.width.input;
}
inline int64_t output_plane(const kernels::Window& window) {
  return window.depth.output * window.height.output * window.width.output;
}

/// Calls `visit(tap, pixel)` for the taps of the window at `position` that are not in the padding.
/// All three are row-major indices within one image. It serves the kernels that are not tuned.
template <typename Visitor>
void for_each_tap(const kernels::Window& window, int64_t position, const Visitor& visit) {
  const auto& [batch, depth, height, width] = window;
  const int64_t x = position % width.output;
  const int64_t y = position / width.output % height.output;
  const int64_t z = position / width.output / height.output;
  const auto layers = depth.real_taps(z);
  const auto rows = height.real_taps(y);
  const auto columns = width.real_taps(x);
  for (int64_t i = layers.begin; i < layers.end; ++i) {
    for (int64_t j = rows.begin; j < rows.end; ++j) {
      const int64_t row = depth.source(z, i) * height.input + height.source(y, j);
      for (int64_t k = columns.begin; k < columns.end; ++k)
        visit((i * height.kernel + j) * width.kernel + k, row * width.input + width.source(x, k));
    }
  }
}

}  // namespace kerf::ops

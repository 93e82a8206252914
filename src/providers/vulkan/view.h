#pragma once

#include <optional>

#include "kerf/tensor.h"

namespace kerf::vulkan {

/// Where a tensor's elements lie in a block of floats on the device. Shaders follow any strides, so
/// a transposition, a slice or a broadcast is only another view.
///
/// An *order* lists the axes from the one whose elements lie farthest apart to the nearest.
struct View {
  size_t block = 0;
  int64_t offset = 0;
  Shape shape = {};
  Shape strides = {};

  // Out of line, since views are copied all over, and the library is to be small.
  View();
  View(const View& other);
  View(View&& other) noexcept;
  View& operator=(const View& other);
  View& operator=(View&& other) noexcept;
  ~View();

  /// All of a block, without gaps.
  static View dense(size_t block, const Shape& shape, const Shape& order);

  size_t rank() const { return shape.size(); }
  /// Axes along which it repeats come first, and so do those of size 1.
  Shape order() const;
  /// Whether it has no gaps, and ONNX's order.
  bool is_row_major() const;
  bool operator==(const View& other) const = default;

  View permuted(const Shape& permutation) const;
  View broadcast_to(const Shape& target) const;
  View part(size_t axis, int64_t start, int64_t count, int64_t step = 1) const;
  View with_unit_axis(size_t axis) const;
  /// Absent if strides cannot express it. They always can where it only splits axes.
  std::optional<View> reshaped(const Shape& target) const;
};

/// ONNX's order.
Shape row_major(size_t rank);

}  // namespace kerf::vulkan

#pragma once

#include <cstddef>

#include "tensor/shape.h"

namespace kerf::ops {

/// A dense tensor seen as the lines that run along one of its axes, numbered in row-major order.
struct Lines {
  Lines(const Shape& shape, size_t axis)
      : outer(element_count(shape, 0, axis)),
        length(static_cast<size_t>(shape[axis])),
        stride(element_count(shape, axis + 1, shape.size())) {}

  size_t count() const { return outer * stride; }
  /// The position of a line's first element.
  size_t start(size_t line) const { return line / stride * length * stride + line % stride; }

  /// The product of the sizes before the axis.
  size_t outer;
  size_t length;
  /// The distance between a line's elements, which is also the number of lines side by side.
  size_t stride;
};

}  // namespace kerf::ops

#pragma once

#include <cstddef>
#include <span>

#include "kerf/tensor.h"

namespace kerf {

/// Far above any real model's, and low enough for index arrays to live on the stack.
inline constexpr size_t kMaxRank = 32;

/// The product of the sizes. Throws if one is negative, or if it overflows.
size_t element_count(std::span<const int64_t> shape);

/// The product of the sizes of the axes from `begin` up to `end`.
size_t element_count(const Shape& shape, size_t begin, size_t end);

/// The bytes of a tensor's elements in memory, or 0 if it has none.
size_t byte_count(ElementType type, std::span<const int64_t> shape);

/// Row-major strides, in elements.
Shape dense_strides(const Shape& shape);

/// The strides with which a dense tensor is read as if broadcast to `target`.
Shape broadcast_strides(const Shape& shape, const Shape& target);

}  // namespace kerf

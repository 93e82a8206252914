#include "tensor/shape.h"

#include <algorithm>

#include <bit>
#include "base/arithmetic.h"
#include "base/limits.h"
#include "kerf/text.h"
#include "tensor/types.h"

namespace kerf {

size_t element_count(std::span<const int64_t> shape) {
  // Empty axes count as 1 in the check, so that no partial product of a valid shape overflows.
  uint64_t count = 1;
  bool empty = false;
  for (const int64_t size : shape) {
    if (size < 0) {
      fail(ErrorCode::InvalidModel, "the shape {} is negative",
           format_shape({shape.begin(), shape.end()}));
    }
    if (__builtin_mul_overflow(count, std::max<int64_t>(size, 1), &count) ||
        count > limits::kElements) {
      fail(ErrorCode::InvalidModel, "the shape {} is too large; a tensor has at most 2^{} elements",
           format_shape({shape.begin(), shape.end()}), std::countr_zero(limits::kElements));
    }
    empty = empty || size == 0;
  }
  return empty ? 0 : static_cast<size_t>(count);
}

size_t element_count(const Shape& shape, size_t begin, size_t end) {
  return element_count(std::span(shape).subspan(begin, end - begin));
}

size_t byte_count(ElementType type, std::span<const int64_t> shape) {
  return checked_multiply(element_count(shape), has_elements(type) ? element_size(type) : 0);
}

Shape dense_strides(const Shape& shape) {
  Shape strides(shape.size(), 1);
  for (size_t axis = shape.size(); axis-- > 1;) strides[axis - 1] = strides[axis] * shape[axis];
  return strides;
}

Shape broadcast_strides(const Shape& shape, const Shape& target) {
  Shape strides = dense_strides(shape);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) strides[axis] = 0;
  }
  strides.insert(strides.begin(), target.size() - shape.size(), 0);
  return strides;
}

}  // namespace kerf

#include "transform/sizes/batch_items.h"

#include <algorithm>
#include <utility>

#include "tensor/shape.h"
#include "tensor/types.h"

namespace kerf::sizes {

Tensor take(const Tensor& tensor, size_t axis, const Shape& positions) {
  Shape shape = tensor.shape();
  const int64_t size = std::exchange(shape[axis], std::ssize(positions));
  const size_t run = element_count(shape, axis + 1, shape.size()) * element_size(tensor.type());
  Tensor result(tensor.type(), shape);
  const auto* source = static_cast<const std::byte*>(tensor.data());
  auto* destination = static_cast<std::byte*>(result.mutable_data());
  for (size_t outer = 0; outer < element_count(shape, 0, axis); ++outer) {
    for (const int64_t position : positions)
      destination = std::copy_n(source + (outer * size + position) * run, run, destination);
  }
  return result;
}

std::optional<Tensor> part_for(const Tensor& result, int64_t count, const Shape& items,
                               const Shape& shape) {
  if (shape.size() != result.shape().size()) return std::nullopt;
  Tensor part = result;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const int64_t size = result.shape()[axis];
    if (size == shape[axis]) continue;
    const int64_t per_item = size / count;
    if (per_item * count != size || per_item * std::ssize(items) != shape[axis])
      return std::nullopt;
    Shape positions;
    for (const int64_t item : items) {
      for (int64_t i = 0; i < per_item; ++i) positions.push_back(item * per_item + i);
    }
    part = take(part, axis, positions);
  }
  return part;
}

}  // namespace kerf::sizes

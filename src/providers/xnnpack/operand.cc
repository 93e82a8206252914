#include "providers/xnnpack/operand.h"

#include <numeric>

#include "ops/movement/transpose.h"
#include "tensor/shape.h"

namespace kerf::xnnpack {

Operand::Operand() = default;
Operand::Operand(const Operand&) = default;
Operand& Operand::operator=(const Operand&) = default;
Operand::~Operand() = default;

size_t Operand::size() const { return element_count(shape); }

Shape Operand::order() const {
  // Of two axes with one stride, one has the size 1, and lies inside the other.
  const auto weight = [&](size_t axis) { return 2 * strides[axis] + (shape[axis] > 1 ? 1 : 0); };
  Shape axes(shape.size());
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    size_t outer = 0;
    for (size_t other = 0; other < shape.size(); ++other)
      outer += weight(other) + (other < axis ? 1 : 0) > weight(axis) ? 1 : 0;
    axes[outer] = static_cast<int64_t>(axis);
  }
  return axes;
}

bool Operand::is_dense_in(const Shape& axes) const {
  int64_t stride = 1;
  for (size_t i = axes.size(); i-- > 0; stride *= shape[axes[i]]) {
    if (shape[axes[i]] > 1 && strides[axes[i]] != stride) return false;
  }
  return true;
}

Operand Operand::transposed(const Shape& axes) const {
  Operand view = *this;
  view.shape = in_order(shape, axes);
  view.strides = in_order(strides, axes);
  return view;
}

Operand Operand::viewed(const Shape& sizes, const Shape& axes) const {
  Operand view = *this;
  view.shape = view.strides = sizes;
  int64_t stride = 1;
  for (size_t i = axes.size(); i-- > 0; stride *= sizes[axes[i]]) view.strides[axes[i]] = stride;
  return view;
}

Operand Operand::viewed(const Shape& sizes) const {
  return viewed(sizes, plain_order(sizes.size()));
}

Operand Operand::with_rank(size_t rank) const {
  Operand view = *this;
  view.shape.insert(view.shape.begin(), rank - shape.size(), 1);
  view.strides.insert(view.strides.begin(), rank - shape.size(), static_cast<int64_t>(size()));
  return view;
}

Operand Operand::part(size_t axis, int64_t start, int64_t length) const {
  Operand view = *this;
  view.offset += start * strides[axis];
  view.shape[axis] = length;
  return view;
}

Shape plain_order(size_t rank) {
  Shape order(rank);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

Shape order_ending_in(size_t axis, size_t rank) {
  Shape order = plain_order(rank);
  for (size_t i = axis; i < rank; ++i) order[i] = static_cast<int64_t>(i + 1 < rank ? i + 1 : axis);
  return order;
}

Shape in_order(const Shape& items, const Shape& order) { return ops::permuted(items, order); }

}  // namespace kerf::xnnpack

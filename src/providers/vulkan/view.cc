#include "providers/vulkan/view.h"

#include <algorithm>
#include <numeric>

#include "ops/movement/transpose.h"
#include "tensor/shape.h"

namespace kerf::vulkan {

View::View() = default;
View::View(const View& other) = default;
View::View(View&& other) noexcept = default;
View& View::operator=(const View& other) = default;
View& View::operator=(View&& other) noexcept = default;
View::~View() = default;

View View::dense(size_t block, const Shape& shape, const Shape& order) {
  View view;
  view.block = block;
  view.shape = view.strides = shape;
  int64_t stride = 1;
  for (size_t i = order.size(); i-- > 0; stride *= shape[order[i]]) view.strides[order[i]] = stride;
  return view;
}

Shape View::order() const {
  const auto spacing = [&](int64_t axis) {
    return shape[axis] == 1 || strides[axis] == 0 ? INT64_MAX : std::abs(strides[axis]);
  };
  Shape axes = row_major(rank());
  for (size_t i = 1; i < axes.size(); ++i) {
    for (size_t j = i; j > 0 && spacing(axes[j - 1]) < spacing(axes[j]); --j)
      std::swap(axes[j - 1], axes[j]);
  }
  return axes;
}

bool View::is_row_major() const {
  const std::optional<View> flat = reshaped({static_cast<int64_t>(element_count(shape))});
  return flat && (flat->strides[0] == 1 || flat->shape[0] == 1);
}

View View::permuted(const Shape& permutation) const {
  View view = *this;
  view.shape = ops::permuted(shape, permutation);
  view.strides = ops::permuted(strides, permutation);
  return view;
}

View View::broadcast_to(const Shape& target) const {
  View view = *this;
  view.shape = target;
  view.strides = Shape(target.size());
  for (size_t i = 1; i <= std::min(rank(), target.size()); ++i) {
    if (shape[rank() - i] > 1) view.strides[target.size() - i] = strides[rank() - i];
  }
  return view;
}

View View::part(size_t axis, int64_t start, int64_t count, int64_t step) const {
  View view = *this;
  view.offset += start * strides[axis];
  view.shape[axis] = count;
  if (count > 1) view.strides[axis] *= step;
  return view;
}

View View::with_unit_axis(size_t axis) const {
  View view = *this;
  view.shape.insert(view.shape.begin() + static_cast<ptrdiff_t>(axis), 1);
  view.strides.insert(view.strides.begin() + static_cast<ptrdiff_t>(axis), 0);
  return view;
}

std::optional<View> View::reshaped(const Shape& target) const {
  View view = *this;
  view.shape = view.strides = target;
  // From the last axis on, new axes are cut from a run of evenly spaced elements, and old axes
  // lengthen that run whenever it does not divide.
  int64_t run = 1;
  int64_t stride = 1;
  size_t old_axis = rank();
  for (size_t axis = target.size(); axis-- > 0;) {
    while (run % target[axis] != 0) {
      if (shape[--old_axis] == 1) continue;
      if (run == 1) stride = strides[old_axis];
      if (strides[old_axis] != run * stride) return std::nullopt;
      run *= shape[old_axis];
    }
    view.strides[axis] = stride;
    stride *= target[axis];
    run /= target[axis];
  }
  return view;
}

Shape row_major(size_t rank) {
  Shape axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

}  // namespace kerf::vulkan

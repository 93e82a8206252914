#pragma once

#include <utility>

#include "ops/movement/indices.h"
#include "ops/operands.h"
#include "ops/shape_rules.h"
#include "tensor/strided_walk.h"

namespace kerf::ops {

/// The indices of GatherElements and ScatterElements, which are their second input. Each addresses
/// the element of the first input that has its position on every axis but one, and its value there.
class ElementIndices {
 public:
  /// Throws if the indices do not suit the data.
  static void check(const Operands& inputs, int64_t axis) {
    const Dims& data = inputs.dims(0);
    const size_t indexed = resolve_axis(axis, data.size());
    const Dims& indices = inputs.dims(1);
    bool fits = indices.size() == data.size();
    for (size_t i = 0; fits && i < data.size(); ++i)
      fits = i == indexed || !is_negative(data[i] - indices[i]);
    if (!fits)
      fail(ErrorCode::InvalidModel, "the indices must have the data's rank, and fit inside it");
  }

  static ElementIndices of(const Operands& inputs, int64_t axis) {
    const Shape shape = inputs.shape(0);
    const size_t indexed = resolve_axis(axis, shape.size());
    Shape strides = dense_strides(shape);
    const int64_t stride = std::exchange(strides[indexed], 0);
    return {inputs.type(1), shape[indexed], stride, StridedWalk<1>(inputs.shape(1), {strides})};
  }

  /// Calls `visit(position, element)` for each index in turn. Throws if one lies outside the data.
  template <typename Visitor>
  void for_each(const void* indices, const Visitor& visit) const {
    walk_.for_runs(0, walk_.size(), [&](size_t first, const auto& offsets, size_t count) {
      for (size_t i = 0; i < count; ++i) {
        const int64_t index = resolve_index(read_index(indices, type_, first + i), size_);
        visit(first + i, offsets[0] + i * walk_.steps()[0] + index * stride_);
      }
    });
  }

 private:
  ElementIndices(ElementType type, int64_t size, int64_t stride, StridedWalk<1> walk)
      : type_(type), size_(size), stride_(stride), walk_(std::move(walk)) {}

  ElementType type_;
  /// Of the indexed axis.
  int64_t size_;
  int64_t stride_;
  StridedWalk<1> walk_;
};

}  // namespace kerf::ops

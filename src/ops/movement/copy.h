#pragma once

#include "kernels/strided_copy.h"
#include "ops/operator.h"
#include "tensor/types.h"

namespace kerf::ops {

/// The strides of a tensor whose rows start `row_stride` elements apart.
inline Shape strides_of(Shape shape, size_t row_stride) {
  if (!shape.empty()) shape.back() = static_cast<int64_t>(row_stride);
  return dense_strides(shape);
}

inline Shape input_strides(const Preparation& preparation, size_t input) {
  return strides_of(preparation.shape(input), preparation.row_stride(input));
}

inline Shape strides_of(const Result& result) {
  return strides_of(result.shape, result.row_stride);
}

/// A kernel that fills the output by walking `shape` through the first input, from the element at
/// `offset` and with the given strides.
inline Kernel strided_read_kernel(const Preparation& preparation, const Shape& shape,
                                  const Shape& strides, int64_t offset = 0) {
  const size_t size = element_size(preparation.type(0));
  return [copy = kernels::StridedCopy(shape, strides, dense_strides(shape), size),
          start = offset * static_cast<int64_t>(size)](const Buffers& buffers) {
    copy.run(buffers.team(), buffers.in(0) + start, buffers.out());
  };
}

}  // namespace kerf::ops

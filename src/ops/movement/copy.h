#pragma once

#include "kernels/strided_copy.h"
#include "ops/operator.h"
#include "tensor/types.h"

namespace kerf::ops {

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

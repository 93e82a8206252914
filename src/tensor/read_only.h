#pragma once

#include "kerf/tensor.h"
#include "tensor/types.h"

namespace kerf {

/// A view that keeps the tensor alive, and through which nobody can change it.
inline Tensor read_only(const Tensor& tensor) {
  if (!tensor.is_writable()) return tensor;
  return Tensor::borrow(tensor.type(), tensor.shape(), tensor.data(),
                        std::make_shared<Tensor>(tensor));
}

}  // namespace kerf

#pragma once

#include <span>
#include <string_view>

#include "kerf/tensor.h"

/// Whole-tensor operations for the operators that evaluate. Each result owns its elements.
namespace kerf::ops {

/// Whether an optional input of evaluate() is there.
inline bool is_given(std::span<const Tensor> inputs, size_t index) {
  return index < inputs.size() && inputs[index].type() != ElementType::Undefined;
}

/// A copy if it has strings, whose views may point into other tensors, and else the tensor itself.
Tensor owning_strings(const Tensor& tensor);

/// The `count` positions from `start` on along an axis.
Tensor slice_along(const Tensor& tensor, size_t axis, int64_t start, int64_t count);

/// One position along an axis, without that axis.
Tensor item_along(const Tensor& tensor, size_t axis, int64_t position);

/// These positions along an axis, in their order. All must lie on it.
Tensor take_along(const Tensor& tensor, size_t axis, const Shape& positions);

/// Joins one or more tensors along an axis that they have. Throws if they do not fit.
Tensor concatenate(std::span<const Tensor> tensors, int64_t axis);

/// Joins one or more tensors of one shape along a new axis.
Tensor stack(std::span<const Tensor> tensors, int64_t axis);

/// The value of a numeric tensor of one element. `role` names it in the error.
int64_t only_integer(const Tensor& tensor, std::string_view role);

}  // namespace kerf::ops

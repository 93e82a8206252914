#pragma once

#include "kerf/tensor.h"
#include "kerf/tensor_info.h"

namespace kerf {

/// Throws unless a tensor of this type and shape suits the input. The message says how to mend it.
void check_input(const TensorInfo& expected, ElementType type, const Shape& shape);

/// The same, and for a sequence or a map also for what it holds.
void check_input(const TensorInfo& expected, const Tensor& tensor);

}  // namespace kerf

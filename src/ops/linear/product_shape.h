#pragma once

#include <algorithm>
#include <cstddef>

#include "graph/dim.h"

/// The shape rules of matrix products, whatever their types.
namespace kerf::ops {

/// The axes before those of the matrices, of Dims or of a Shape.
template <typename Sizes>
Sizes stack_of(const Sizes& sizes) {
  return {sizes.begin(), sizes.end() - std::min<ptrdiff_t>(std::ssize(sizes), 2)};
}

/// Throws if the length of the left-hand rows is certain to differ from the right-hand columns'.
void require_same_depth(const Dim& left, const Dim& right);

/// The shape of MatMul's result. Throws if the operands do not fit.
Dims matmul_dims(const Dims& left, const Dims& right);

/// The shape of data of any rank times one matrix, which must have two axes. Throws if the data is
/// a scalar, or does not fit.
Dims dense_dims(Dims data, const Dims& matrix, bool is_transposed);

}  // namespace kerf::ops

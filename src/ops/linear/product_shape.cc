#include "ops/linear/product_shape.h"

#include "base/fail.h"
#include "ops/elementwise/broadcast.h"

namespace kerf::ops {
namespace {

void refuse_scalar(const Dims& dims) {
  if (dims.empty()) fail(ErrorCode::InvalidModel, "a scalar cannot be multiplied as a matrix");
}

}  // namespace

void require_same_depth(const Dim& left, const Dim& right) {
  if (differ(left, right)) {
    fail(ErrorCode::InvalidModel, "rows of {} elements cannot be multiplied with columns of {}",
         left.number(), right.number());
  }
}

Dims matmul_dims(const Dims& left, const Dims& right) {
  refuse_scalar(left);
  refuse_scalar(right);
  require_same_depth(left.back(), right[right.size() == 1 ? 0 : right.size() - 2]);
  Dims dims = broadcast_dims(stack_of(left), stack_of(right));
  if (left.size() > 1) dims.push_back(left[left.size() - 2]);
  if (right.size() > 1) dims.push_back(right.back());
  return dims;
}

Dims dense_dims(Dims data, const Dims& matrix, bool is_transposed) {
  refuse_scalar(data);
  require_same_depth(data.back(), matrix[is_transposed ? 1 : 0]);
  data.back() = matrix[is_transposed ? 0 : 1];
  return data;
}

}  // namespace kerf::ops

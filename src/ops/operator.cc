#include "ops/operator.h"

#include <cstring>

#include "base/fail.h"
#include "tensor/shape.h"

namespace kerf {

Kernel Operator::prepare(Preparation& /*preparation*/) const {
  fail(ErrorCode::Internal, "the operator has no kernel");
}

std::vector<Tensor> Operator::evaluate(std::span<const Tensor> /*inputs*/) const {
  fail(ErrorCode::Internal, "the operator is not data-dependent");
}

Kernel copy_kernel(const Preparation& preparation) {
  const size_t bytes = byte_count(preparation.output().type, preparation.output().shape);
  return [bytes](const Buffers& buffers) {
    if (buffers.in(0) == buffers.out()) return;
    buffers.team().for_ranges(bytes, 1, [&](size_t begin, size_t end) {
      std::memcpy(buffers.out() + begin, buffers.in(0) + begin, end - begin);
    });
  };
}

}  // namespace kerf

#include "ops/linear/fusable.h"

#include "base/fail.h"

namespace kerf::ops {

void FusableLayer::check_epilogue(const Operands& inputs, const Dims& output) {
  if (inputs.has(kBias)) inputs.require_count(kBias, output.back());
  if (inputs.has(kResidual) && !may_match(inputs.dims(kResidual), output)) {
    fail(ErrorCode::InvalidModel, "a tensor of shape {} cannot be added to its result of shape {}",
         format_dims(inputs.dims(kResidual)), format_dims(output));
  }
}

kernels::Epilogue FusableLayer::plan_epilogue(const Preparation& preparation) const {
  return {.residual_stride = preparation.has(kResidual) ? preparation.row_stride(kResidual) : 0,
          .residual_follows_activation = fusion_.residual_follows_activation,
          .activation = fusion_.activation};
}

}  // namespace kerf::ops

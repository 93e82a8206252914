#pragma once

#include "ops/operator.h"

namespace kerf::ops {

/// What a provider has fused into a layer's epilogue.
struct Fusion {
  kernels::Activation activation = {};
  bool residual_follows_activation = false;
};

/// A lowered layer, whose inputs are the data, the weights, and optionally a bias per output column
/// and a residual shaped like the output.
class FusableLayer : public Operator {
 public:
  static constexpr size_t kBias = 2;
  static constexpr size_t kResidual = 3;

  const Fusion& fusion() const { return fusion_; }

  /// The same layer with another epilogue.
  virtual OperatorPtr with(const Fusion& fusion) const = 0;

 protected:
  FusableLayer(Traits traits, const Fusion& fusion) : Operator(traits), fusion_(fusion) {}

  /// Throws unless the bias and the residual fit the output.
  static void check_epilogue(const Operands& inputs, const Dims& output);

  /// The epilogue without its pointers, which bind_epilogue() adds in each run.
  kernels::Epilogue plan_epilogue(const Preparation& preparation) const;

  static kernels::Epilogue bind_epilogue(kernels::Epilogue epilogue, const Buffers& buffers) {
    epilogue.bias = buffers.in<float>(kBias);
    epilogue.residual = buffers.in<float>(kResidual);
    return epilogue;
  }

 private:
  Fusion fusion_;
};

}  // namespace kerf::ops

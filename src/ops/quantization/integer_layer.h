#pragma once

#include <optional>

#include "ops/linear/fusable.h"
#include "ops/quantization/code_operators.h"
#include "ops/spatial/convolution_geometry.h"

namespace kerf::ops {

/// The product of 8-bit codes with a weight of such, as a dense layer or as a convolution of a
/// channels-last image. Its result is `(sum + offset) * factors`, after the epilogue.
///
/// Its inputs are a FusableLayer's, and then those below. Each of those is optional, and has one
/// element, or but for the first, one for each output channel.
class IntegerLayer final : public FusableLayer {
 public:
  static constexpr size_t kZeroPoint = 4;
  static constexpr size_t kWeightZeroPoints = 5;
  /// int32.
  static constexpr size_t kOffsets = 6;
  /// This and the next are float32.
  static constexpr size_t kFactors = 7;
  static constexpr size_t kInputCount = 9;

  struct Parts {
    /// Absent for a dense layer.
    std::optional<ConvolutionGeometry> geometry = {};
    /// Whether a dense layer's weights have a row for each output channel.
    bool has_channels_first = true;
    Fusion fusion = {};
    /// The result is float32 without one.
    std::optional<CodeResult> codes = {};
    /// Applied to those codes.
    std::optional<Lookup> lookup = {};
  };

  explicit IntegerLayer(Parts parts)
      : FusableLayer({.strided = {0, kResidual}, .strided_output = true}, parts.fusion),
        parts_(std::move(parts)) {}

  const Parts& parts() const { return parts_; }

  OperatorPtr with(const Fusion& fusion) const override;
  void infer(Inference& inference) const override;
  double flops_per_output(const Operands& inputs) const override;
  Kernel prepare(Preparation& preparation) const override;

 private:
  Dims output_dims(const Operands& inputs) const;
  kernels::ConvolutionShape resolve(const Preparation& preparation) const;

  Parts parts_;
};

}  // namespace kerf::ops

#pragma once

#include "kernels/window.h"
#include "providers/xnnpack/lowering.h"

namespace kerf::xnnpack {

/// 8-bit weights. There is one scale and one zero point, or one for each output channel.
struct WeightCodes {
  WeightPtr codes;
  std::vector<float> scales;
  /// Null for 0.
  WeightPtr zeros;
};

/// A layer with weights. A matrix product is a convolution of one row of pixels here, since only
/// convolutions can have a scale for each channel.
struct Convolution {
  /// Dense, as [batch, height, width, channels].
  Operand image;
  /// For a transposed one, it slides over the result.
  kernels::Window window = {};
  int64_t groups = 1;
  bool is_transposed = false;
  /// At least one of these is there.
  WeightPtr floats = nullptr;
  std::optional<WeightCodes> codes = {};
  /// Seen in this shape and transposed so, the weights are [outputs, height, width, inputs].
  Shape weight_shape = {};
  Shape weight_order = {};
  /// One for each output channel.
  std::vector<float> bias = {};
};

/// Computes on codes if the image, the weights and the target allow that, and else on floats.
void add_convolution(Lowering& lowering, const Convolution& layer, Target target);

}  // namespace kerf::xnnpack

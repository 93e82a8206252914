#pragma once

#include "passes/rewrite.h"

/// Rules that make and extend an ops::IntegerLayer.
namespace kerf::cpu {

/// A Conv, a MatMul or a Gemm whose data and weights are both dequantized.
bool lower_dequantized_layer(const Node& node, Patch& patch);

/// A ConvInteger or a MatMulInteger by weights, whose sums become floats.
bool lower_integer_product(const Node& node, Patch& patch);

/// A Mul after such a layer, by one number or by one for each channel.
bool fuse_factor(const Node& node, Patch& patch);

/// A QuantizeLinear after it, and a table after that.
bool fuse_quantization(const Node& node, Patch& patch);
bool fuse_lookup(const Node& node, Patch& patch);

}  // namespace kerf::cpu

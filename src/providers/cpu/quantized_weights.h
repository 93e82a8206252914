#pragma once

#include "passes/rewrite.h"

/// Rules for weights that are dequantized.
namespace kerf::cpu {

/// The codes of a matrix are transposed in its place, as PyTorch's exporter needs.
bool transpose_weight_codes(const Node& node, Patch& patch);

/// A MatMul or a Gemm of floats by such a matrix becomes a MatMulNBits, which keeps the codes.
bool multiply_by_codes(const Node& node, Patch& patch);

/// The filter of a float convolution is dequantized when it is packed, and not in every run.
bool dequantize_filter(const Node& node, Patch& patch);

}  // namespace kerf::cpu

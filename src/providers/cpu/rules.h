#pragma once

#include "passes/rewrite.h"

/// The CPU provider's rewrites. They are for float32, unless they say otherwise.
namespace kerf::cpu {

/// A node that only this provider can run.
inline Operation lowered(std::string op_type, std::shared_ptr<const Operator> op) {
  return {.op_type = std::move(op_type), .domain = "kerf.cpu", .lowered = std::move(op)};
}

// patterns.cc: functions that exporters spell out in several nodes.

/// x * Sigmoid(x) and x * HardSigmoid(x).
bool fuse_gated_activation(const Node& node, Patch& patch);
/// x * (1 + Erf(x / sqrt(2))) / 2, with its factors in any order.
bool fuse_gelu(const Node& node, Patch& patch);
/// Softmax and LogSoftmax of any type, which are faster and more accurate than their parts.
bool fuse_softmax(const Node& node, Patch& patch);
bool fuse_layer_normalization(const Node& node, Patch& patch);

// channels_last.cc

/// Runs convolutions and poolings with their channels last, between two Transposes, and moves the
/// second past the nodes that follow. Inside a convolutional region, they all cancel.
bool move_channels_last(const Node& node, Patch& patch);

// epilogues.cc: work that a layer can do while its sums are in registers.

/// Makes a fusable layer of a MatMul or a Gemm by a weight.
bool lower_dense(const Node& node, Patch& patch);
bool fuse_bias(const Node& node, Patch& patch);
bool fuse_residual(const Node& node, Patch& patch);
bool fuse_activation(const Node& node, Patch& patch);

}  // namespace kerf::cpu

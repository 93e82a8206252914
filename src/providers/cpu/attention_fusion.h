#pragma once

#include "passes/rewrite.h"

/// These rules ask for the shapes of tensors that they make needless. Those stay in the graph until
/// collapse_shape_arithmetic() has answered from elsewhere.
namespace kerf::cpu {

/// Fuses MatMul(Softmax(masks(MatMul(Q, K) * scale)), V), with whatever scales Q and K and only
/// rearranges them and V.
bool fuse_attention(const Node& node, Patch& patch);

/// Lets a fused attention write its heads where the Transpose after it would put them.
bool fuse_head_merging(const Node& node, Patch& patch);

}  // namespace kerf::cpu

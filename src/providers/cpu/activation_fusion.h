#pragma once

#include "passes/rewrite.h"

namespace kerf::cpu {

/// x * Sigmoid(alpha * x), which is SiLU or QuickGELU, and x * HardSigmoid(x).
bool fuse_gated_activation(const Node& node, Patch& patch);

/// x * Clip(x + 3, 0, 6) / 6, with its factors in any order.
bool fuse_clipped_hard_swish(const Node& node, Patch& patch);

/// x * Tanh(Softplus(x)).
bool fuse_mish(const Node& node, Patch& patch);

/// GELU by Erf or by Tanh, however its factors are ordered and its polynomial is written.
bool fuse_gelu(const Node& node, Patch& patch);

}  // namespace kerf::cpu

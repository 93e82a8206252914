#pragma once

#include "passes/rewrite.h"

namespace kerf::cpu {

/// x * Sigmoid(alpha * x), which is SiLU or QuickGELU, and x * HardSigmoid(x).
bool fuse_gated_activation(const Node& node, Patch& patch);

/// GELU by Erf or by Tanh, however its factors are ordered and its polynomial is written.
bool fuse_gelu(const Node& node, Patch& patch);

}  // namespace kerf::cpu

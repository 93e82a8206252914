#pragma once

#include "passes/rewrite.h"

namespace kerf::cpu {

/// Softmax and LogSoftmax of any type, which are faster and more accurate than their parts.
bool fuse_softmax(const Node& node, Patch& patch);

/// x / Sqrt(mean(x^2) + epsilon) along one axis, as an RMSNormalization with the scale 1, or as
/// a LayerNormalization if x is centred.
bool fuse_standardization(const Node& node, Patch& patch);

/// Gives such a normalization the Mul and the Add by constants that follow it.
bool fuse_normalization_scale(const Node& node, Patch& patch);
bool fuse_normalization_bias(const Node& node, Patch& patch);

}  // namespace kerf::cpu

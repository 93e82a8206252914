#pragma once

#include "passes/rewrite.h"

namespace kerf::cpu {

/// x * cosines + Concat(-(second half of x), first half of x) * sines, along the last axis.
bool fuse_rotary_embedding(const Node& node, Patch& patch);

}  // namespace kerf::cpu

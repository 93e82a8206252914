#pragma once

#include <string>

#include "passes/rewrite.h"

namespace kerf::cpu {

/// Joins element-wise float32 nodes into chains that each make one pass over memory, and that can
/// read and write parts of wider tensors.
void fuse_chains(Graph& graph);

/// The element-wise node that computes a * b + c from its three inputs.
Operation multiply_add(std::string op_type);

/// Makes a multiply_add() of the same op_type from a BatchNormalization with constant statistics.
bool lower_batch_normalization(const Node& node, Patch& patch);

}  // namespace kerf::cpu

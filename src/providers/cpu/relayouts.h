#pragma once

#include "passes/rewrite.h"

namespace kerf::cpu {

/// Joins each run of Transposes, and the Reshapes between them, into one move at most.
void fuse_relayouts(Graph& graph);

/// Whether the node puts elements in another order, or only reshapes the result of one that does.
bool ends_rearrangement(const Node& node);

/// Moves an activation ahead of the rearrangement of a layer's result, into reach of its epilogue.
bool activate_before_rearranging(const Node& node, Patch& patch);

}  // namespace kerf::cpu

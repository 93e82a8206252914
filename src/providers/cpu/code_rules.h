#pragma once

#include "passes/rewrite.h"

/// Rules that keep a tensor in 8 bits between two layers.
namespace kerf::cpu {

/// A node that only moves or picks elements does that to the codes.
bool move_codes(const Node& node, Patch& patch);

/// Element-wise nodes between one tensor of codes and a QuantizeLinear become a table.
bool tabulate(const Node& node, Patch& patch);

/// The same for the sum of two such tensors, which may be clamped.
bool add_codes(const Node& node, Patch& patch);

/// The same for an average pooling.
bool average_codes(const Node& node, Patch& patch);

/// The parts of a Concat are quantized before they are joined.
bool join_codes(const Node& node, Patch& patch);

}  // namespace kerf::cpu

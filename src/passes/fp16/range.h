#pragma once

#include <string>

#include "passes/fp16/flow.h"

namespace kerf::fp16 {

/// Why each node stays float32.
using Reasons = std::unordered_map<const Node*, std::string>;

/// The largest finite magnitude that each tensor had in a run.
using Peaks = std::unordered_map<const Value*, float>;

/// Those of `candidates` with a constant or a tensor that lies outside the range of float16.
/// Weights are read one at a time, and not kept.
Reasons out_of_range(const Flow& flow, const NodeSet& candidates, const Peaks& peaks);

}  // namespace kerf::fp16

#pragma once

#include "graph/graph.h"

namespace kerf::vulkan {

/// A copy of a piece in the operators that the shaders compute best. Layers of float16 are widened,
/// functions that are spelled out become one node, and a BatchNormalization becomes a formula. A
/// ConvInteger becomes a Conv of floats.
Graph rewritten(const Graph& piece);

}  // namespace kerf::vulkan

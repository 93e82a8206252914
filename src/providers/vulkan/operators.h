#pragma once

#include "graph/graph.h"
#include "providers/vulkan/work.h"

namespace kerf::vulkan {

/// Why the shaders cannot compute the node, or nothing. No tensor may take more bytes on the device
/// than `largest_binding`.
std::string objection_to(const Node& node, size_t largest_binding);

/// For a graph as Delegate::build() gets it. Throws Unsupported if its shapes are too large.
Work lower_piece(const Graph& piece, size_t largest_binding);

}  // namespace kerf::vulkan

#pragma once

#include <optional>
#include <span>
#include <vector>

#include "report/diff/outline.h"

namespace kerf::matching {

/// An input or an output on both sides. A removed or added one has a null edge.
struct PortPair {
  Edge* a = nullptr;
  Edge* b = nullptr;
  size_t position_a = 0;
  size_t position_b = 0;
};

/// A model's callers go by the names of its ports, and those of a subgraph or function by position.
enum class PortsKnownBy { Name, Position };

/// Every port of both lists once: those of A in their order, and then the added ones. Where neither
/// names nor positions decide, types and shapes do.
std::vector<PortPair> pair_ports(std::span<Edge* const> a, std::span<Edge* const> b,
                                 PortsKnownBy convention);

}  // namespace kerf::matching

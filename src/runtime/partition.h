#pragma once

#include <span>
#include <vector>

#include "runtime/provider.h"

namespace kerf {

/// A graph that is ready to be scheduled.
struct LoweredGraph {
  Graph graph;
  /// For each node, in order, the name of the provider that made it.
  std::vector<std::string> providers;
};

/// Gives each node to the first provider that claims it, has each compile its pieces, and joins the
/// results into one graph, so that they share one arena.
LoweredGraph partition_and_lower(Graph graph, std::span<const ProviderPtr> providers);

}  // namespace kerf

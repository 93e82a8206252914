#pragma once

#include <string>
#include <vector>

#include "runtime/engine_options.h"

namespace kerf {

/// A graph that is ready to be scheduled.
struct LoweredGraph {
  Graph graph;
  /// For each node, in order, the name of the provider that made it.
  std::vector<std::string> providers;
};

/// Makes a graph whose facts are seeded into the one that providers see: inferred, without
/// composites, and simplified as far as the options allow.
void prepare_for_providers(Graph& graph, const EngineOptions& options);

/// Prepares and partitions the graph, has each provider compile its pieces, and joins the results
/// into one graph, so that they share one arena.
LoweredGraph lower(Graph graph, const EngineOptions& options);

}  // namespace kerf

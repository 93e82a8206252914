#pragma once

#include <map>
#include <string>

#include "graph/graph.h"
#include "kerf/reports.h"

namespace kerf {

/// By operator_name().
using OperatorCounts = std::map<std::string, OperatorSummary>;

/// Adds the nodes of an inferred graph, and those of its subgraphs. Each node counts once, and its
/// FLOPs as often as it runs: of an If only one branch, and a body in each of its known rounds.
void count_operators(const Graph& graph, OperatorCounts& counts);

}  // namespace kerf

#pragma once

#include <vector>

#include "graph/graph.h"
#include "kerf/reports.h"

namespace kerf {

/// Describes the nodes of two inferred copies of one graph: their shapes as in `shown`, and their
/// cost as in `sized`.
std::vector<NodeSummary> list_nodes(const Graph& shown, const Graph& sized, size_t stage);

}  // namespace kerf

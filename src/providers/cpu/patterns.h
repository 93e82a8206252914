#pragma once

#include "graph/graph.h"

namespace kerf::cpu {

/// Fuses the functions that exporters spell out in several nodes.
void fuse_patterns(Graph& graph);

}  // namespace kerf::cpu

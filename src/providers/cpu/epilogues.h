#pragma once

#include "graph/graph.h"

namespace kerf::cpu {

/// Gives each layer the work that it can do while its sums are in registers.
void fuse_epilogues(Graph& graph);

}  // namespace kerf::cpu

#pragma once

#include "graph/graph.h"

namespace kerf {

/// Computes each value once: nodes that repeat an operation on the same inputs are removed.
///
/// Exporters spell out a mask or an index again wherever it is used, and each new input shape would
/// pay for planning all of them. Call it late, since rules do not fuse shared values.
void remove_repeats(Graph& graph);

}  // namespace kerf

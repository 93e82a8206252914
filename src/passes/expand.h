#pragma once

#include "graph/graph.h"

namespace kerf {

/// Replaces each composite and each call of a function by its parts, and infers the facts, which
/// must be seeded.
void expand_composites(Graph& graph);

}  // namespace kerf

#pragma once

#include "graph/graph.h"

namespace kerf {

/// Throws if Kerf has this operator, but this build has left it out. Call it for one that the
/// registry lacks.
void refuse_if_left_out(const Operation& operation);

}  // namespace kerf

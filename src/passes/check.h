#pragma once

#include <map>

#include "graph/model.h"
#include "kerf/check.h"

namespace kerf {

/// Adds the faults of the model's versions, declarations and nodes, in subgraphs too.
void check_model(const ModelDefinition& model, CheckReport& report);

/// Adds what Kerf has no kernel for, such as an operator on some type. `graph` is a seeded copy of
/// a valid graph whose inputs have sizes.
void check_kernels(Graph graph, CheckReport& report);

}  // namespace kerf

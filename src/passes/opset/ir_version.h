#pragma once

#include "graph/model.h"

namespace kerf {

/// The lowest IR version that has the model's opsets, and all the types and features that it uses.
int64_t lowest_ir_version(const ModelDefinition& model);

}  // namespace kerf

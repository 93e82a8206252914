#pragma once

#include "graph/model.h"

namespace kerf {

/// The same model in another version of the default domain, with the lowest IR version that serves.
/// Weights are shared. If it cannot be expressed there, the Error names every node in the way, and
/// the nearest opset that would work.
ModelDefinition change_opset(const ModelDefinition& model, int64_t target);

}  // namespace kerf

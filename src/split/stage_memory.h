#pragma once

#include "graph/model.h"

namespace kerf::splitting {

/// The predicted peak of a session of the stage alone, and the bytes of its inputs. `sized` is the
/// whole model's graph, inferred with sample shapes. Where the engine cannot plan a run, the
/// stage's weights and its live tensors are added up instead.
size_t stage_memory(const ModelDefinition& stage, const Graph& sized, int threads);

}  // namespace kerf::splitting

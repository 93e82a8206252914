#pragma once

#include "pipeline/pipeline.h"

namespace kerf {

/// The stages as one model, which shares their weights. Constants that several stages repeat are
/// there once. Other inner tensors and nodes keep their names, unless two stages use the same.
ModelDefinition merge_stages(const PipelineDefinition& pipeline);

}  // namespace kerf

#pragma once

#include "pipeline/pipeline.h"

namespace kerf {

/// The stages, with those in an older opset of the default domain raised to the newest among them.
std::vector<ModelPtr> in_one_opset(std::vector<ModelPtr> stages);

/// The stages as one model, which shares their weights. Constants that several stages repeat are
/// there once. Other inner tensors and nodes keep their names, unless two stages use the same.
/// Nodes stay in their order.
ModelDefinition merge_stages(const PipelineDefinition& pipeline);

}  // namespace kerf

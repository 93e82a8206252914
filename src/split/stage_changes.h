#pragma once

#include <span>

#include "kerf/split_options.h"
#include "pipeline/pipeline.h"

namespace kerf::splitting {

/// The stages, each simplified.
PipelineDefinition optimize_stages(PipelineDefinition pipeline);

/// Makes the stages that `reports` marks compute in float16, and lists there what stays float32.
/// Their inputs and outputs keep their types. Each is tried on what the stages before it give, and
/// held to the tolerance of `verify`.
PipelineDefinition halve_stages(PipelineDefinition pipeline, const VerifyOptions& verify,
                                std::span<StageReport> reports);

/// Names each node such as "stage2/Conv_0".
PipelineDefinition number_nodes(PipelineDefinition pipeline);

/// What follows the first cut, with the tensors that cross it as inputs.
PipelineDefinition drop_first_stage(const PipelineDefinition& pipeline);

}  // namespace kerf::splitting

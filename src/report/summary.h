#pragma once

#include "kerf/reports.h"
#include "kerf/sample_options.h"
#include "pipeline/pipeline.h"

namespace kerf {

ModelInfo info_of(const ModelDefinition& model);
NodeInfo info_of(const Node& node);

/// Reads none of the large weights.
ModelSummary summarize_pipeline(const PipelineDefinition& pipeline, const SampleOptions& samples,
                                bool lists_nodes);

}  // namespace kerf

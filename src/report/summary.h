#pragma once

#include "kerf/reports.h"
#include "kerf/sample_options.h"
#include "pipeline/pipeline.h"

namespace kerf {

ModelInfo info_of(const ModelDefinition& model);
NodeInfo info_of(const Node& node);
/// With its domain in front, unless that is the default one.
std::string operator_name(const Node& node);

/// Reads no large weight but those that `weights` names, as in SummaryOptions.
ModelSummary summarize_pipeline(const PipelineDefinition& pipeline, const SampleOptions& samples,
                                bool lists_nodes, const std::optional<std::string>& weights = {});

}  // namespace kerf

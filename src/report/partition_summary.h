#pragma once

#include <map>
#include <string>

#include "kerf/provider_reports.h"
#include "pipeline/pipeline.h"
#include "runtime/engine_options.h"

namespace kerf {

/// How an engine with these options partitions each stage. The figures are for inputs of these
/// shapes, and count only the tensors whose sizes follow.
PartitionSummary summarize_partition(const PipelineDefinition& pipeline,
                                     const EngineOptions& options,
                                     const std::map<std::string, Shape>& shapes);

/// Its pieces, and why nodes were declined.
std::string partition_text(const PartitionSummary& partition, bool lists_nodes);

}  // namespace kerf

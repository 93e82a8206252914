#pragma once

#include <optional>

#include "kerf/reports.h"
#include "kerf/session_options.h"
#include "pipeline/pipeline.h"

namespace kerf {

/// The memory of a session on inputs of these shapes, or nothing if Kerf cannot run it so. Then
/// `obstacle` gets the reason.
std::optional<MemoryPrediction> predict_memory(const PipelinePtr& pipeline,
                                               const SessionOptions& options,
                                               const std::map<std::string, Shape>& shapes,
                                               std::string& obstacle);

}  // namespace kerf

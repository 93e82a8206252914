#pragma once

#include "kerf/split_options.h"
#include "pipeline/pipeline.h"

namespace kerf {

/// Cuts a model into stages of standard ONNX, which share its weights. Fills in `report`.
PipelinePtr split_model(const ModelPtr& model, const SplitOptions& options, SplitReport& report);

}  // namespace kerf

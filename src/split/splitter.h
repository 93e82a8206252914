#pragma once

#include "kerf/split_options.h"
#include "pipeline/pipeline.h"

namespace kerf {

/// Cuts a model into stages of standard ONNX, which share its weights. Fills in `report`.
PipelinePtr split_model(const ModelPtr& model, const SplitOptions& options, SplitReport& report);

/// Runs both on the same inputs, and records in `report` how far they differ or why they could not
/// be run. Throws a Mismatch if they differ by more than the tolerance.
void verify_split(const PipelinePtr& whole, const PipelinePtr& stages, const SplitOptions& options,
                  SplitReport& report);

}  // namespace kerf

#pragma once

#include "kerf/pipeline.h"
#include "kerf/split_options.h"

namespace kerf {

struct Split {
  /// Ready for a Session, or for Pipeline::save().
  Pipeline pipeline;
  SplitReport report;
};

/// Cuts a model into stages of standard ONNX, and finds every tensor that must cross between them.
/// No weight is copied and no file written.
KERF_API Split split(const Model& model, const SplitOptions& options = {});

}  // namespace kerf

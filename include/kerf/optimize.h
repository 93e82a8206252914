#pragma once

#include "kerf/model.h"
#include "kerf/optimize_options.h"

namespace kerf {

/// What optimize() returns.
struct Optimized {
  Model model;
  OptimizeReport report;
};

/// A simpler model with the same inputs, outputs, metadata and opsets, whose file is no larger. It
/// is standard ONNX, for any runtime. Throws a Mismatch if its results differ, and writes no file.
KERF_API Optimized optimize(const Model& model, const OptimizeOptions& options = {});

}  // namespace kerf

#pragma once

#include "graph/model.h"
#include "kerf/optimize_options.h"

namespace kerf {

/// A simpler model of standard ONNX in the same opsets, verified as the options say. Its file is no
/// larger, and it shares the weights that stay. Fills in `report`.
ModelPtr optimize_model(const ModelPtr& model, const OptimizeOptions& options,
                        OptimizeReport& report);

}  // namespace kerf

#pragma once

#include "graph/model.h"
#include "kerf/quantize.h"

namespace kerf::quantizer {

/// Prepares, calibrates and quantizes a model, measures what is lost, and fills in the report.
ModelPtr quantize_model(const ModelPtr& model, const QuantizeOptions& options,
                        QuantizeReport& report);

}  // namespace kerf::quantizer

#pragma once

#include "graph/model.h"
#include "kerf/convert.h"

namespace kerf {

/// Applies the options in a fixed order, verifies the result, and fills in the report.
ModelPtr convert_model(const ModelPtr& model, const ConvertOptions& options, ConvertReport& report);

}  // namespace kerf

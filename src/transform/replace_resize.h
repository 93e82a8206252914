#pragma once

#include "graph/model.h"
#include "kerf/convert.h"

namespace kerf {

/// Puts a ConvTranspose or a DepthToSpace in place of each Resize and Upsample that it equals at
/// every pixel, the borders included. Adds both these and the others to the report.
ModelDefinition replace_resizes(const ModelDefinition& model, ConvertReport& report);

}  // namespace kerf

#pragma once

#include "graph/model.h"
#include "kerf/convert.h"

namespace kerf {

/// The difference up to which a float16 model agrees with its original, unless the user gives one.
inline constexpr double kFp16Tolerance = 1e-2;

/// Makes a model compute in float16, but for the layers that would overflow or lose too much, which
/// it lists in the report. It reads `fp16_io`, `keep_fp32` and `verify` of the options.
ModelDefinition convert_to_fp16(const ModelDefinition& model, const ConvertOptions& options,
                                ConvertReport& report);

}  // namespace kerf

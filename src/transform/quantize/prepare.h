#pragma once

#include "graph/model.h"

namespace kerf::quantizer {

/// The model in which the user's names are looked up. Functions are inlined, since each call has
/// its own ranges, weights are no inputs, and a layer without a name has that of its result.
ModelDefinition with_plain_layers(const ModelDefinition& model);

/// Such a model as it is quantized: in at least this opset, in float32, and optimized, which folds
/// normalizations into the weights. A Gemm by a weight has no attribute but transB, and no addend
/// but a constant for each column, unless it transposes data of an unknown rank.
ModelDefinition prepared(ModelDefinition model, int64_t least_opset);

}  // namespace kerf::quantizer

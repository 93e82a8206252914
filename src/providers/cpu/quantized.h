#pragma once

#include "graph/graph.h"
#include "ops/built_families.h"

namespace kerf::cpu {

/// False in a build without quantized operators, which then needs no integer kernels.
constexpr bool kHasQuantization = is_built("linear_quantization") || is_built("integer_products");

/// Makes layers work on the codes of quantized tensors and weights, where the graph dequantizes
/// those for them. It must come before the layout is changed.
void lower_quantized(Graph& graph);

}  // namespace kerf::cpu

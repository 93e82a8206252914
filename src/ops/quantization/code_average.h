#pragma once

#include "graph/graph.h"
#include "ops/quantization/code_operators.h"

namespace kerf::ops {

/// Does for a channels-last image of codes what an AveragePool or a GlobalAveragePool does.
OperatorPtr code_average(const Node& pool, const kernels::Coding& input, const CodeResult& result);

}  // namespace kerf::ops

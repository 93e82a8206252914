#pragma once

#include <string_view>

#include "graph/graph.h"
#include "ops/operator.h"

namespace kerf::ops {

/// The graph in an attribute. Throws unless it has these numbers of inputs and outputs.
GraphPtr subgraph_with(const Node& node, std::string_view attribute, size_t inputs, size_t outputs);

/// What holds for a value that is either of two.
Facts either(const Facts& a, const Facts& b);

/// The facts without the elements, which change from one iteration to the next.
Facts without_values(const Facts& facts);

/// The facts of the outputs of a body whose outputs from `first_output` on return as its `count`
/// inputs from `first_input` on. They hold for every iteration, and so do `inputs` afterwards.
std::vector<Facts> infer_body(const Inference& inference, std::vector<Facts>& inputs,
                              size_t first_input, size_t first_output, size_t count);

/// The facts of a tensor that has `item` at each of `count` positions along a new axis.
Facts stacked(const Facts& item, int64_t axis, const Dim& count);

/// Stacks what a body gave in each iteration. If there was none, its declaration gives the shape.
Tensor stack_iterations(std::span<const Tensor> items, int64_t axis, const Value& declared);

}  // namespace kerf::ops

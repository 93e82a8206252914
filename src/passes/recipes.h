#pragma once

#include <vector>

#include "graph/graph.h"

/// Arithmetic on weights, by the engine's own kernels. A large result is a recipe, which is not
/// computed before the model is run or written.
namespace kerf::recipes {

/// The result of an operation with one output, whose shape must follow from the inputs. An omitted
/// input is null, and an opset of 0 stands for a recent one.
WeightPtr result_of(Operation operation, const std::vector<WeightPtr>& inputs);

/// A weight for each of a node's outputs, null where one is omitted. Empty unless they are the same
/// in every run. Its facts must be inferred.
std::vector<WeightPtr> constant_results(const Node& node);

/// With broadcasting, as the operators of these names do it.
WeightPtr add(const WeightPtr& a, const WeightPtr& b);
WeightPtr multiply(const WeightPtr& a, const WeightPtr& b);
WeightPtr matrix_product(const WeightPtr& a, const WeightPtr& b);

WeightPtr transposed(const WeightPtr& matrix);
WeightPtr reshaped(const WeightPtr& weight, const Shape& shape);

WeightPtr scalar(float number);
/// Of rank 1.
WeightPtr floats(const std::vector<float>& numbers);
WeightPtr integers(const Shape& numbers);

}  // namespace kerf::recipes

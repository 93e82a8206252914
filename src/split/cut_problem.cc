#include <algorithm>
#include <limits>

#include "passes/cost.h"
#include "split/strategies.h"
#include "tensor/types.h"

namespace kerf {
namespace {

/// Repeating such a node in several stages would give each its own numbers.
bool may_be_random(const Node& node) {
  return !node.domain.empty() || node.op_type.starts_with("Random") || node.is("Bernoulli") ||
         node.is("Multinomial") || node.is("Dropout") || !subgraphs_of(node).empty();
}

}  // namespace

CutProblem::CutProblem(const Graph& symbolic, const Graph& sized)
    : graph_(symbolic), sized_(sized) {
  const auto varies = [&](const Value* value) {
    return value &&
           ((value->is_input() && !value->initializer) || flops_.contains(value->producer()));
  };
  const std::vector<const Node*> needed = nodes_between(symbolic, {}, symbolic.outputs());
  for (const Node* node : needed) {
    if (!may_be_random(*node) && std::ranges::none_of(node->operands(), varies)) continue;
    nodes_.push_back(node);
    const Value* result = *std::ranges::find_if(node->outputs(), std::identity());
    flops_[node] = node_flops(*sized.find(result->name())->producer());
  }
}

double CutProblem::crossing_cost(const Value& value) const {
  // A size that depends on the data is taken for large, so that such a tensor crosses only at need.
  constexpr double kUnknownBytes = 1e9;
  // Each tensor is also something for the user to pass along, however small.
  constexpr double kBytesPerTensor = 1024;
  if (!can_cross(value)) return std::numeric_limits<double>::infinity();
  return kBytesPerTensor + tensor_bytes(sized_.find(value.name())->facts).value_or(kUnknownBytes);
}

bool can_cross(const Value& value) {
  if (has_elements(value.facts.type)) return value.facts.dims.has_value();
  if (value.facts.item && has_elements(value.facts.item->type)) return true;
  return value.declaration && !value.declaration->encoded.empty();  // An optional, for one.
}

}  // namespace kerf

#include "split/cut_problem.h"

#include <algorithm>
#include <unordered_set>

#include "passes/cost.h"
#include "passes/randomness.h"
#include "tensor/types.h"

namespace kerf::splitting {
namespace {

/// Repeating such a node in several stages would give each its own numbers.
bool may_be_random(const Node& node) {
  return !node.domain.empty() || draws_random_numbers(node) || !subgraphs_of(node).empty();
}

/// The bytes of the weights in a node and before it, as far back as the nodes in `counted`. Adds
/// what it has counted to that.
double count_new_weights(const Node& reader, std::unordered_set<const void*>& counted) {
  double bytes = 0;
  counted.insert(&reader);
  for (std::vector<const Node*> pending = {&reader}; !pending.empty();) {
    const Node& node = *pending.back();
    pending.pop_back();
    bytes += total_bytes(weights_of(node));
    for (const Value* operand : node.operands()) {
      if (!operand) continue;
      if (operand->initializer && counted.insert(operand).second)
        bytes += static_cast<double>(operand->initializer->byte_size());
      if (operand->producer() && counted.insert(operand->producer()).second)
        pending.push_back(operand->producer());
    }
  }
  return bytes;
}

}  // namespace

CutProblem::CutProblem(const ModelDefinition& model, const Graph& symbolic, const Graph& sized)
    : model_(model),
      graph_(symbolic),
      sized_(sized),
      nodes_(varying_nodes(symbolic, symbolic.outputs())) {
  std::unordered_set<const void*> counted;
  for (const Node* node : nodes_) {
    const Value* result = *std::ranges::find_if(node->outputs(), std::identity());
    costs_.emplace(node, Cost{.index = costs_.size(),
                              .flops = node_flops(*sized.find(result->name())->producer()),
                              .weight_bytes = count_new_weights(*node, counted)});
  }
}

std::optional<size_t> CutProblem::index_of(const Node* node) const {
  const auto cost = costs_.find(node);
  return cost == costs_.end() ? std::nullopt : std::optional(cost->second.index);
}

std::optional<size_t> CutProblem::last_reader(const Value& value) const {
  std::optional<size_t> last;
  for (const Use& use : value.uses()) last = std::max(last, index_of(use.node));
  return last;
}

std::optional<double> CutProblem::bytes(const Value& value) const {
  return tensor_bytes(sized_.find(value.name())->facts);
}

std::vector<const Node*> varying_nodes(const Graph& graph, std::span<Value* const> outputs) {
  std::vector<const Node*> nodes;
  std::unordered_set<const Node*> varying;
  const auto varies = [&](const Value* value) {
    return value &&
           ((value->is_input() && !value->initializer) || varying.contains(value->producer()));
  };
  for (const Node* node : nodes_between(graph, {}, outputs)) {
    if (!may_be_random(*node) && std::ranges::none_of(node->operands(), varies)) continue;
    nodes.push_back(node);
    varying.insert(node);
  }
  return nodes;
}

bool can_cross(const Value& value) {
  if (has_elements(value.facts.type)) return value.facts.dims.has_value();
  if (value.facts.item && has_elements(value.facts.item->type)) return true;
  return value.declaration && !value.declaration->encoded.empty();  // An optional, for one.
}

}  // namespace kerf::splitting

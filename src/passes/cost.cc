#include "passes/cost.h"

#include <algorithm>
#include "ops/bound_operator.h"
#include "ops/composer.h"
#include "passes/infer.h"
#include "tensor/shape.h"
#include "tensor/types.h"

namespace kerf {

namespace {

/// Open axes mostly scale all of a model's tensors alike, so the guess matters little.
constexpr int64_t kOpenAxisSize = 32;

double flops_of_parts(const Node& node) {
  const Graph parts = inferred_parts(node, Hints::Used);
  double flops = 0;
  for (const Node& part : parts.nodes()) flops += node_flops(part);
  return flops;
}

}  // namespace

double node_flops(const Node& node) {
  const std::optional<Shape> shape = node.output() ? node.output()->facts.shape() : std::nullopt;
  if (!shape || node.output()->facts.constant || !BoundOperator::exists_for(node)) return 0;
  try {
    if (has_parts(node)) return flops_of_parts(node);
    return BoundOperator(node)->flops_per_output(Operands(input_facts(node))) *
           static_cast<double>(element_count(*shape));
  } catch (const Undecided&) {
    return 0;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::Unsupported) throw;
    return 0;
  }
}

std::optional<double> tensor_bytes(const Facts& facts) {
  const std::optional<Shape> shape = facts.shape();
  if (!shape) return std::nullopt;
  return static_cast<double>(byte_count(facts.type, *shape));
}

double estimated_bytes(const Facts& facts) {
  // No real tensor is larger, and sums of such sizes stay finite.
  constexpr double kMostBytes = 0x1p63;
  if (!facts.dims || !has_elements(facts.type)) return 0;
  auto bytes = static_cast<double>(element_size(facts.type));
  for (const Dim& size : *facts.dims) {
    bytes *= static_cast<double>(size.is_number() ? size.number() : kOpenAxisSize);
    bytes = std::min(bytes, kMostBytes);
  }
  return bytes;
}

double estimated_flops(const Node& node) {
  if (!node.output() || !node.output()->facts.dims) return 0;
  const auto guessed = [](Facts facts) {
    for (size_t i = 0; facts.dims && i < facts.dims->size(); ++i) {
      if (Dim& size = (*facts.dims)[i]; !size.is_number()) size = kOpenAxisSize;
    }
    return facts;
  };
  std::vector<const Facts*> inputs = input_facts(node);
  std::vector<Facts> guesses(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i]) inputs[i] = &(guesses[i] = guessed(*inputs[i]));
  }
  try {
    return BoundOperator(node)->flops_per_output(Operands(inputs)) *
           estimated_bytes({.type = ElementType::UInt8, .dims = node.output()->facts.dims});
  } catch (const Undecided&) {
    return 0;
  }
}

std::vector<WeightPtr> weights_of(const Graph& graph) {
  std::vector<WeightPtr> weights;
  for (const Value& value : graph.values()) {
    if (value.initializer) weights.push_back(value.initializer);
  }
  for (const Node& node : graph.nodes())
    std::ranges::move(weights_of(node), std::back_inserter(weights));
  return weights;
}

std::vector<WeightPtr> weights_of(const Node& node) {
  std::vector<WeightPtr> weights;
  for (const Attribute& attribute : node.attributes) {
    if (const auto* weight = std::get_if<WeightPtr>(&attribute.value)) weights.push_back(*weight);
  }
  for (const Graph* subgraph : subgraphs_of(node))
    std::ranges::move(weights_of(*subgraph), std::back_inserter(weights));
  return weights;
}

double total_bytes(std::span<const WeightPtr> weights) {
  double bytes = 0;
  for (const WeightPtr& weight : weights) bytes += static_cast<double>(weight->byte_size());
  return bytes;
}

}  // namespace kerf

#include "runtime/partition.h"

#include <algorithm>

#include "base/fail.h"
#include "graph/extract.h"

namespace kerf {
namespace {

struct Partition {
  Assignment assignment;
  /// One for each piece.
  std::vector<const Provider*> owners;
};

/// Puts each node into the earliest piece of its provider that can see all its operands.
Partition partition(const Graph& graph, std::span<const ProviderPtr> providers) {
  Partition result;
  for (const Node& node : graph.nodes()) {
    const auto claimant = std::ranges::find_if(
        providers, [&](const ProviderPtr& provider) { return provider->claims(node); });
    if (claimant == providers.end())
      fail(ErrorCode::Unsupported, "no provider can run {}", node.describe());
    size_t piece = 0;
    for (const Value* operand : node.operands()) {
      if (operand && operand->producer())
        piece = std::max(piece, result.assignment.at(operand->producer()));
    }
    while (piece < result.owners.size() && result.owners[piece] != claimant->get()) ++piece;
    if (piece == result.owners.size()) result.owners.push_back(claimant->get());
    result.assignment.emplace(&node, piece);
  }
  return result;
}

/// Appends a piece's nodes. Its inputs and outputs are matched by name, and all else is kept apart.
void append_piece(const Graph& piece, Graph& whole) {
  std::unordered_map<const Value*, Value*> copies = {{nullptr, nullptr}};
  for (const Value& value : piece.values()) {
    const bool is_shared = value.is_input() || value.is_output();
    Value* copy =
        is_shared ? whole.value(value.name()) : whole.fresh_value("piece/" + value.name());
    copies.emplace(&value, copy);
    if (value.is_input()) continue;
    copy->initializer = value.initializer;
    copy->facts = value.facts;
  }
  const auto copied = [&](std::span<Value* const> values) {
    std::vector<Value*> result;
    for (const Value* value : values) result.push_back(copies.at(value));
    return result;
  };
  for (const Node& node : piece.nodes()) {
    Operation operation = node;
    operation.origins = node.original_labels();
    whole.append(std::move(operation), copied(node.inputs()), copied(node.outputs()),
                 copied(node.captures()));
  }
}

}  // namespace

LoweredGraph partition_and_lower(Graph graph, std::span<const ProviderPtr> providers) {
  const auto [assignment, owners] = partition(graph, providers);
  LoweredGraph lowered;
  if (owners.size() <= 1) {
    lowered.graph = owners.empty() ? std::move(graph) : owners[0]->compile(std::move(graph));
    if (!owners.empty())
      lowered.providers.resize(lowered.graph.nodes().size(), std::string(owners[0]->name()));
    return lowered;
  }

  Graph& whole = lowered.graph;
  for (const Value* input : graph.inputs()) whole.add_input(whole.value(input->name()));
  const std::vector<Piece> pieces = divide(graph, assignment, owners.size());
  for (size_t i = 0; i < pieces.size(); ++i) {
    append_piece(owners[i]->compile(extract(pieces[i].nodes, pieces[i].inputs, pieces[i].outputs)),
                 whole);
    lowered.providers.resize(whole.nodes().size(), std::string(owners[i]->name()));
  }
  for (const Value* output : graph.outputs()) whole.add_output(whole.value(output->name()));
  return lowered;
}

}  // namespace kerf

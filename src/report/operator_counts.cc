#include "report/operator_counts.h"

#include <algorithm>
#include <limits>

#include "ops/bound_operator.h"
#include "passes/cost.h"
#include "report/inferred_copy.h"
#include "report/summary.h"

namespace kerf {
namespace {

std::optional<int64_t> known_scalar(const Value* value) {
  if (!value || !value->facts.contents || value->facts.contents->size() != 1) return std::nullopt;
  const Dim& element = value->facts.contents->front();
  return element.is_number() ? std::optional(element.number()) : std::nullopt;
}

/// How often a node runs its body, or 1 if data decides that.
int64_t known_rounds(const Node& node) {
  if (node.is("Loop")) {
    // Exporters give a `while` loop the largest integer as its trip count.
    const int64_t trips = known_scalar(node.input(0)).value_or(1);
    return trips < std::numeric_limits<int32_t>::max() ? std::max<int64_t>(trips, 0) : 1;
  }
  if (!node.is("Scan") || node.opset < 9 || node.inputs().empty()) return 1;
  const Value* scanned = node.inputs().back();
  const std::optional<Shape> shape = scanned ? scanned->facts.shape() : std::nullopt;
  if (!shape) return 1;
  const std::vector<int64_t> axes = node.attributes.integers("scan_input_axes");
  int64_t axis = axes.empty() ? 0 : axes.back();
  if (axis < 0) axis += std::ssize(*shape);
  return axis >= 0 && axis < std::ssize(*shape) ? (*shape)[axis] : 1;
}

double total_flops(const OperatorCounts& counts) {
  double total = 0;
  for (const auto& [name, entry] : counts) total += entry.flops;
  return total;
}

void add_runs(const OperatorSummary& more, int64_t runs, OperatorCounts& counts) {
  OperatorSummary& entry = counts[more.name];
  entry.name = more.name;
  entry.count += more.count;
  entry.flops += more.flops * static_cast<double>(runs);
  entry.is_supported = entry.is_supported && more.is_supported;
}

void count_subgraphs(const Node& node, OperatorCounts& counts) {
  std::vector<OperatorCounts> subgraphs;
  // An If takes the branch that its condition names, and failing that is charged the costlier.
  const std::optional<int64_t> condition = known_scalar(node.input(0));
  size_t taken = 0;
  for (const Attribute& attribute : node.attributes) {
    if (!std::holds_alternative<GraphPtr>(attribute.value) ||
        node.attributes.lookup(attribute.name) != &attribute)
      continue;
    count_operators(inferred_subgraph(node, attribute.name), subgraphs.emplace_back());
    if (condition ? (*condition != 0) == (attribute.name == "then_branch")
                  : total_flops(subgraphs.back()) > total_flops(subgraphs[taken]))
      taken = subgraphs.size() - 1;
  }
  for (size_t i = 0; i < subgraphs.size(); ++i) {
    const int64_t runs = node.is("If") ? int64_t{i == taken} : known_rounds(node);
    for (const auto& [name, entry] : subgraphs[i]) add_runs(entry, runs, counts);
  }
}

}  // namespace

void count_operators(const Graph& graph, OperatorCounts& counts) {
  for (const Node& node : graph.nodes()) {
    add_runs({operator_name(node), 1, node_flops(node), BoundOperator::exists_for(node)}, 1,
             counts);
    count_subgraphs(node, counts);
  }
}

}  // namespace kerf

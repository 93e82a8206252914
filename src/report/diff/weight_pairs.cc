#include "report/diff/weight_pairs.h"

#include <unordered_map>

#include "compare/equality.h"
#include "report/attribute_text.h"
#include "report/diff/weight_distance.h"
#include "report/weight_list.h"

namespace kerf::matching {
namespace {

void add_weights(const Outline& graph, std::vector<const Edge*>& weights,
                 DiffReport::Side& totals) {
  for (const Edge& edge : graph.edges) {
    if (!edge.weight || edge.outer) continue;
    weights.push_back(&edge);
    ++totals.weights;
    totals.parameters += static_cast<double>(edge.weight->size());
    totals.weight_bytes += static_cast<double>(edge.weight->byte_size());
  }
}

/// Its stage is that of its first reader.
WeightInfo info_in(const DiffSide& side, const Edge& edge) {
  WeightInfo info = info_of(*edge.weight, edge.name(), edge.graph->scope);
  if (!edge.readers.empty()) info.stage = side.stage_of(*edge.readers.front().vertex->node);
  return info;
}

}  // namespace

void WeightPairs::add_a(const Outline& graph) { add_weights(graph, weights_a_, diff_.report.a); }
void WeightPairs::add_b(const Outline& graph) { add_weights(graph, weights_b_, diff_.report.b); }

std::optional<size_t> WeightPairs::pair(const Edge& a, const Edge& b) {
  const auto [entry, is_new] = pairs_.try_emplace({&a, &b});
  if (!is_new) return entry->second;
  paired_.insert({&a, &b});
  DiffReport& report = diff_.report;
  if (a.name() != b.name()) report.renamed_tensors.emplace_back(a.name(), b.name());
  if (same_elements(*a.weight, *b.weight)) return std::nullopt;
  add_difference(&a, &b);
  return entry->second = report.weights.size() - 1;
}

void WeightPairs::pair_rest_by(FunctionRef<Hash(const Edge&)> key_of) {
  std::unordered_map<Hash, std::vector<const Edge*>> open;
  for (auto b = weights_b_.rbegin(); b != weights_b_.rend(); ++b) {
    if (!paired_.contains(*b)) open[key_of(**b)].push_back(*b);
  }
  for (const Edge* a : weights_a_) {
    if (paired_.contains(a)) continue;
    const auto found = open.find(key_of(*a));
    if (found == open.end() || found->second.empty()) continue;
    pair(*a, *found->second.back());
    found->second.pop_back();
  }
}

void WeightPairs::finish() {
  pair_rest_by([](const Edge& edge) { return mix(edge.weight_hash, hash_text(edge.name())); });
  pair_rest_by([](const Edge& edge) { return edge.weight_hash; });
  pair_rest_by(
      [](const Edge& edge) { return mix(hash_text(edge.graph->scope), hash_text(edge.name())); });
  for (const Edge* a : weights_a_) {
    if (!paired_.contains(a)) add_difference(a, nullptr);
  }
  for (const Edge* b : weights_b_) {
    if (!paired_.contains(b)) add_difference(nullptr, b);
  }
}

void WeightPairs::add_difference(const Edge* a, const Edge* b) {
  WeightDiff& entry = diff_.report.weights.emplace_back();
  if (a) {
    entry.a = info_in(diff_.a, *a);
    entry.elements_a = format_elements(*a->weight);
  }
  if (b) {
    entry.b = info_in(diff_.b, *b);
    entry.elements_b = format_elements(*b->weight);
  }
  if (a && b) entry.distance = distance_between(*a->weight, *b->weight);
}

}  // namespace kerf::matching

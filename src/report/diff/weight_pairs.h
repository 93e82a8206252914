#pragma once

#include <map>
#include <optional>
#include <unordered_set>
#include <vector>

#include "base/function_ref.h"
#include "kerf/diff.h"
#include "report/diff/model_diff.h"
#include "report/diff/outline.h"

namespace kerf::matching {

/// Fills in what a report says about weights. A weight may be in several pairs, so sharing equal
/// weights, or copying one, is no difference.
class WeightPairs {
 public:
  explicit WeightPairs(ModelDiff& diff) : diff_(diff) {}

  /// Notes the weights that a graph defines, without those of its subgraphs.
  void add_a(const Outline& graph);
  void add_b(const Outline& graph);

  /// For two weights in corresponding places. If they differ, it returns their index in the report.
  std::optional<size_t> pair(const Edge& a, const Edge& b);

  /// Pairs the rest by their elements or their names, and reports what is still left.
  void finish();

 private:
  void pair_rest_by(FunctionRef<Hash(const Edge&)> key_of);
  void add_difference(const Edge* a, const Edge* b);

  ModelDiff& diff_;
  std::vector<const Edge*> weights_a_;
  std::vector<const Edge*> weights_b_;
  std::unordered_set<const Edge*> paired_;
  std::map<std::pair<const Edge*, const Edge*>, std::optional<size_t>> pairs_;
};

}  // namespace kerf::matching

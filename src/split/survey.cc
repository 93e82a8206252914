#include "split/survey.h"

#include <algorithm>
#include <map>

#include "passes/cost.h"
#include "pipeline/pipeline.h"
#include "split/positions.h"

namespace kerf::splitting {
namespace {

/// A result of each node before the position that nothing else before it reads. All the other nodes
/// there are what these need.
std::vector<std::string> last_results_before(const CutProblem& problem, size_t position) {
  const auto is_read_before = [&](const Value* value) {
    return value && std::ranges::any_of(value->uses(), [&](const Use& use) {
             return problem.index_of(use.node).value_or(position) < position;
           });
  };
  std::vector<std::string> names;
  for (const Node* node : std::span(problem.nodes()).first(position)) {
    if (std::ranges::none_of(node->outputs(), is_read_before))
      names.push_back((*std::ranges::find_if(node->outputs(), std::identity()))->name());
  }
  return names;
}

}  // namespace

ModelReport report_model(const ModelPtr& model, Verification verification) {
  const PipelineDefinition alone = PipelineDefinition::of(model);
  return {.nodes = model->graph.nodes().size(),
          .weight_bytes = total_bytes(weights_of(model->graph)),
          .inputs = alone.input_infos(),
          .outputs = alone.output_infos(),
          .verification = std::move(verification)};
}

std::vector<CutPoint> best_cut_points(const CutProblem& problem) {
  constexpr double kSections = 10;
  const Positions positions(problem);
  const std::vector<double> compute = positions.progress(Balance::Compute);
  const std::vector<double> weights = positions.progress(Balance::Weights);
  // A cut at either end is narrow, but spares nothing.
  const auto is_at_an_end = [&](size_t position) {
    constexpr double kLeastShare = 0.02;
    return std::max(compute[position], weights[position]) < kLeastShare ||
           std::min(compute[position], weights[position]) > 1 - kLeastShare;
  };
  std::vector<size_t> candidates = positions.narrow();
  if (!std::ranges::all_of(candidates, is_at_an_end)) std::erase_if(candidates, is_at_an_end);
  std::map<int, size_t> narrowest;
  for (const size_t position : candidates) {
    size_t& best = narrowest.try_emplace(static_cast<int>(compute[position] * kSections), position)
                       .first->second;
    if (positions.crossing(position).cost() <= positions.crossing(best).cost()) best = position;
  }
  std::vector<CutPoint> points;
  for (const auto& [section, position] : narrowest) {
    const Crossing& crossing = positions.crossing(position);
    points.push_back({.at = last_results_before(problem, position),
                      .compute_before = compute[position],
                      .weights_before = weights[position],
                      .crossing_tensors = static_cast<size_t>(crossing.tensors)});
    if (crossing.of_unknown_size == 0) points.back().crossing_bytes = crossing.bytes;
  }
  return points;
}

}  // namespace kerf::splitting

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/fail.h"
#include "split/strategies.h"

namespace kerf {
namespace {

/// How far a cut may stray from its even position to reach a narrow point, as a fraction of one
/// stage's compute. No stage of three then has more than 44% of it, layers permitting.
constexpr double kSlack = 0.15;

/// A place between two neighbours in the order of the nodes.
struct Position {
  /// The compute before it, from 0 to 1.
  double progress = 0;
  double crossing_bytes = 0;
  /// The crossing tensors that could not be declared.
  int obstacles = 0;
};

/// Position i lies before node i.
std::vector<Position> survey(const CutProblem& problem) {
  const std::vector<const Node*>& nodes = problem.nodes();
  std::unordered_map<const Node*, size_t> index_of;
  for (const Node* node : nodes) index_of.emplace(node, index_of.size());

  // Each is first filled with its change from the one before.
  std::vector<Position> positions(nodes.size() + 1);
  for (size_t index = 0; index < nodes.size(); ++index) {
    // Every node counts a little, so that a model without arithmetic is cut by depth.
    positions[index + 1].progress = problem.flops(nodes[index]) + 1;
    for (const Value* value : nodes[index]->outputs()) {
      if (!value) continue;
      size_t last_reader = index;
      for (const Use& use : value->uses()) {
        if (index_of.contains(use.node)) last_reader = std::max(last_reader, index_of.at(use.node));
      }
      const double cost = problem.crossing_cost(*value);
      for (const auto& [position, sign] :
           {std::pair(index + 1, 1), std::pair(last_reader + 1, -1)}) {
        positions[position].obstacles += std::isinf(cost) ? sign : 0;
        positions[position].crossing_bytes += std::isinf(cost) ? 0 : sign * cost;
      }
    }
  }
  std::partial_sum(positions.begin(), positions.end(), positions.begin(),
                   [](const Position& sum, const Position& change) {
                     return Position{sum.progress + change.progress,
                                     sum.crossing_bytes + change.crossing_bytes,
                                     sum.obstacles + change.obstacles};
                   });
  const double total = positions.back().progress;
  for (Position& position : positions) position.progress /= total;
  return positions;
}

/// Smaller is better: within the slack, then narrow and near, then late, which keeps a layer and
/// its activation together.
std::pair<double, double> rank(const Position& position, double target, double slack) {
  constexpr double kDistanceSteps = 8;
  const double distance = std::fabs(position.progress - target) / slack;
  const double coarse = std::round(distance * kDistanceSteps) / kDistanceSteps;
  return {std::max(coarse, 1.0), position.crossing_bytes * (1 + std::min(coarse, 1.0) / 4)};
}

}  // namespace

Cut cut_evenly(const CutProblem& problem, size_t parts) {
  const std::vector<const Node*>& nodes = problem.nodes();
  const std::vector<Position> positions = survey(problem);
  std::vector<size_t> possible;
  for (size_t index = 1; index < nodes.size(); ++index) {
    if (positions[index].obstacles == 0) possible.push_back(index);
  }
  if (parts > possible.size() + 1) {
    fail(ErrorCode::InvalidInput, "the model cannot be cut into {} parts; ask for at most {}",
         parts, possible.size() + 1);
  }

  Cut cut{.assignment = {}, .stage_count = parts};
  const double share = 1 / static_cast<double>(parts);
  auto candidates = possible.begin();
  size_t start = 0;
  for (size_t stage = 0; stage < parts; ++stage) {
    size_t end = nodes.size();
    if (stage + 1 < parts) {
      const double target = static_cast<double>(stage + 1) * share;
      const auto rank_of = [&](size_t index) {
        return rank(positions[index], target, kSlack * share);
      };
      // Enough positions must remain for the later cuts.
      const auto last = possible.end() - static_cast<ptrdiff_t>(parts - stage - 2);
      auto best = candidates;
      for (auto next = best; next != last && rank_of(*next).first <= rank_of(*best).first; ++next) {
        if (rank_of(*next) <= rank_of(*best)) best = next;
      }
      end = *best;
      candidates = best + 1;
    }
    for (; start < end; ++start) cut.assignment.emplace(nodes[start], stage);
  }
  return cut;
}

}  // namespace kerf

#include "split/positions.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/fail.h"

namespace kerf::splitting {
namespace {

/// How far a cut may stray from its even position to reach a narrow point, as a fraction of one
/// stage. No stage of three then has more than 42% of the whole, layers permitting.
constexpr double kSlack = 0.15;

void add(Crossing& sum, const Crossing& change, int sign = 1) {
  sum.tensors += sign * change.tensors;
  sum.bytes += sign * change.bytes;
  sum.of_unknown_size += sign * change.of_unknown_size;
  sum.obstacles += sign * change.obstacles;
}

/// Smaller is better: within the slack, then narrow and near.
std::pair<double, double> rank(double distance, const Crossing& crossing) {
  constexpr double kDistanceSteps = 8;
  const double coarse = std::round(distance * kDistanceSteps) / kDistanceSteps;
  return {std::max(coarse, 1.0), crossing.cost() * (1 + std::min(coarse, 1.0) / 4)};
}

/// For each node, how much deeper it lies than all before it.
std::vector<double> gains_in_depth(const CutProblem& problem) {
  std::vector<double> depths;
  std::vector<double> gains;
  double deepest = 0;
  for (const Node* node : problem.nodes()) {
    double depth = 1;
    for (const Value* operand : node->operands()) {
      if (const auto index = problem.index_of(operand ? operand->producer() : nullptr))
        depth = std::max(depth, depths[*index] + 1);
    }
    depths.push_back(depth);
    gains.push_back(std::max(depth - deepest, 0.0));
    deepest += gains.back();
  }
  return gains;
}

}  // namespace

double Crossing::cost() const {
  // A size that depends on the data is taken for large, so that such a tensor crosses only at need.
  constexpr double kUnknownBytes = 1e9;
  // Each tensor is also something for the user to pass along, however small.
  constexpr double kBytesPerTensor = 1024;
  return bytes + kBytesPerTensor * tensors + kUnknownBytes * of_unknown_size;
}

Positions::Positions(const CutProblem& problem)
    : problem_(problem), crossings_(problem.nodes().size() + 1) {
  // Each is first filled with its change from the one before.
  const std::vector<const Node*>& nodes = problem.nodes();
  for (size_t index = 0; index < nodes.size(); ++index) {
    for (const Value* value : nodes[index]->outputs()) {
      const std::optional<size_t> last = value ? problem.last_reader(*value) : std::nullopt;
      if (!last) continue;
      const std::optional<double> bytes = problem.bytes(*value);
      const Crossing tensor{.tensors = 1,
                            .bytes = bytes.value_or(0),
                            .of_unknown_size = bytes ? 0 : 1,
                            .obstacles = can_cross(*value) ? 0 : 1};
      add(crossings_[index + 1], tensor);
      add(crossings_[*last + 1], tensor, -1);
    }
  }
  for (size_t position = 1; position < nodes.size(); ++position) {
    add(crossings_[position], crossings_[position - 1]);
    if (crossings_[position].obstacles == 0) possible_.push_back(position);
  }
}

std::vector<size_t> Positions::narrow() const {
  // About half a residual block, so that each block has a narrow point at its end.
  constexpr ptrdiff_t kReach = 4;
  const auto cost = [&](size_t position) { return crossings_[position].cost(); };
  std::vector<size_t> found;
  for (auto here = possible_.begin(); here != possible_.end(); ++here) {
    const std::span near(here - std::min(kReach, here - possible_.begin()),
                         here + std::min(kReach + 1, possible_.end() - here));
    if (cost(*here) <= cost(std::ranges::min(near, {}, cost))) found.push_back(*here);
  }
  return found;
}

std::vector<double> Positions::progress(Balance balance) const {
  const std::vector<const Node*>& nodes = problem_.nodes();
  std::vector<double> amounts(nodes.size());
  if (balance == Balance::Depth) {
    amounts = gains_in_depth(problem_);
  } else {
    // Every node counts a little, so that a model without arithmetic or weights is cut by nodes.
    std::ranges::transform(nodes, amounts.begin(), [&](const Node* node) {
      return 1 + (balance == Balance::Compute ? problem_.flops(node) : problem_.weight_bytes(node));
    });
  }
  std::vector<double> before = {0};
  std::partial_sum(amounts.begin(), amounts.end(), std::back_inserter(before));
  const double total = std::max(before.back(), 1.0);
  for (double& amount : before) amount /= total;
  return before;
}

std::vector<size_t> Positions::even_ends(std::span<const double> shares, Balance balance) const {
  const std::vector<double> before = progress(balance);
  double remaining_shares = std::reduce(shares.begin(), shares.end());
  std::vector<size_t> ends;
  auto first = possible_.begin();
  for (const double share : shares.first(shares.size() - 1)) {
    // What is left is shared anew, since one large layer may have taken more than its stage's due.
    const double start = ends.empty() ? 0 : before[ends.back()];
    const double due = std::max((1 - start) * share / remaining_shares, 1e-12);
    remaining_shares -= share;
    const auto rank_of = [&](size_t position) {
      return rank(std::fabs(before[position] - start - due) / (kSlack * due), crossings_[position]);
    };
    // Enough positions must remain for the later cuts.
    const auto last = possible_.end() - static_cast<ptrdiff_t>(shares.size() - ends.size() - 2);
    auto best = first;
    for (auto next = best; next != last && rank_of(*next).first <= rank_of(*best).first; ++next) {
      // The later of two equals wins, which keeps a layer and its activation together.
      if (rank_of(*next) <= rank_of(*best)) best = next;
    }
    ends.push_back(*best);
    first = best + 1;
  }
  ends.push_back(problem_.nodes().size());
  return ends;
}

void Positions::require_room_for(size_t parts) const {
  if (parts <= possible_.size() + 1) return;
  const bool has_obstacles = possible_.size() + 1 < problem_.nodes().size();
  fail(ErrorCode::InvalidInput, "the model cannot be cut into {} parts; ask for at most {}{}",
       parts, possible_.size() + 1,
       has_obstacles ? ", or give the shapes that cannot be inferred with --output-shape" : "");
}

Cut Positions::cut_ending_at(std::span<const size_t> ends) const {
  Cut cut{.assignment = {}, .stage_count = ends.size()};
  size_t index = 0;
  for (size_t stage = 0; stage < ends.size(); ++stage) {
    for (; index < ends[stage]; ++index) cut.assignment.emplace(problem_.nodes()[index], stage);
  }
  return cut;
}

Cut cut_evenly(const CutProblem& problem, size_t parts, Balance balance) {
  const Positions positions(problem);
  positions.require_room_for(parts);
  return positions.cut_ending_at(positions.even_ends(std::vector<double>(parts, 1), balance));
}

}  // namespace kerf::splitting

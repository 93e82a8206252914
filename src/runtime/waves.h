#pragma once

#include <span>
#include <vector>

#include "runtime/placement.h"
#include "runtime/plan.h"

namespace kerf {

/// A segment's steps in waves. Those of one wave may run at the same time, after the earlier waves.
struct Waves {
  /// For each step.
  std::vector<size_t> numbers;
  /// For each of the placement's blocks, counted in waves.
  std::vector<Lifetime> lifetimes;
};

/// One wave for each step, in their order.
Waves single_file(size_t step_count, const Placement& placement);

/// Puts each step into the earliest wave that follows the steps which compute its inputs, and
/// those which read memory that it writes.
Waves earliest_waves(std::span<const Step* const> steps, const SlotFacts& facts,
                     const Placement& placement);

/// Sorts calls by their waves, and decides which are companions, for a team of this size.
void group_calls(std::vector<Plan::Call>& calls, size_t threads);

}  // namespace kerf

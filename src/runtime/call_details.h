#pragma once

#include <span>
#include <vector>

#include "base/trace.h"
#include "kerf/profile.h"
#include "runtime/placement.h"
#include "runtime/plan.h"

namespace kerf {

/// What profiles say about a call. Only plans that are made under a trace have it.
struct CallDetails {
  TraceLabelPtr label;
  /// The size of the tensors and the scratch that are alive during the call.
  size_t live_bytes = 0;
  /// Those, the largest first, if no call of the plan has more.
  std::vector<LiveTensor> live_tensors = {};
};

/// Gives each call of a plan its details. `lifetimes` are those of the arena: of the placement's
/// blocks, and then of each call's scratch.
void describe_calls(std::span<Plan::Call> calls, const Schedule& schedule,
                    std::span<const Step* const> steps, const SlotFacts& facts,
                    const Placement& placement, std::span<const Lifetime> lifetimes);

TraceLabel label_of(const Step& step, std::vector<Shape> inputs, std::vector<Shape> outputs);

}  // namespace kerf

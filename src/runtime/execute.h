#pragma once

#include <span>

#include "runtime/plan.h"
#include "runtime/run_context.h"

namespace kerf {

/// Calls a plan's kernels. `tensors` has the segment's incoming tensors, and gets the outgoing.
void execute(const Plan& plan, std::span<Tensor> tensors, const RunContext& context);

/// Does a call's work, names its node in any error, and times it if the run is profiled.
void perform(const Plan::Call& call, const RunContext& context, FunctionRef<void()> work);

}  // namespace kerf

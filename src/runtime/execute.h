#pragma once

#include <span>

#include "runtime/plan.h"
#include "runtime/run_context.h"

namespace kerf {

/// Calls a plan's kernels. `tensors` has the segment's incoming tensors, and gets the outgoing.
void execute(const Plan& plan, std::span<Tensor> tensors, const RunContext& context);

/// Evaluates a step that has no plan. As for a kernel, its node is named in any error, and it is
/// timed if the run is profiled or traced.
std::vector<Tensor> perform(const Step& step, std::span<const Tensor> inputs,
                            const RunContext& context, FunctionRef<std::vector<Tensor>()> work);

}  // namespace kerf

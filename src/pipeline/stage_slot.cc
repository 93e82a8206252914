#include "pipeline/stage_slot.h"

#include <utility>

#include "base/memory.h"
#include "base/trace.h"
#include "passes/cost.h"
#include "runtime/memory_budget.h"

namespace kerf {

StageSlot::StageSlot(const PipelineDefinition& pipeline, const EngineOptions& options)
    : store_(options.weights), budget_(options.budget) {
  for (const ModelPtr& stage : pipeline.stages) stored_weights_.push_back(weights_of(stage->graph));
}

void StageSlot::make_room_for(size_t stage, const RunContext& context) {
  if (context.need) return context.need->drop_weights_and_arena();
  const std::optional<size_t> leaving = std::exchange(occupant_, stage);
  if (!leaving || *leaving == stage) return;
  const TraceSpan span("drop stage");
  if (budget_) budget_->drop_all();
  store_.unload_all();
  for (const WeightPtr& weight : stored_weights_[*leaving]) weight->release_pages();
  context.arena = Arena(/*is_frugal=*/true);
  return_free_memory();
}

}  // namespace kerf

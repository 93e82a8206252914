#pragma once

#include <optional>
#include <vector>

#include "pipeline/pipeline.h"
#include "runtime/engine_options.h"
#include "runtime/run_context.h"

namespace kerf {

/// The room for the one stage that is in memory. The others keep their programs and plans, which
/// are small, so a stage that returns has only its weights to load. One run at a time may use it.
class StageSlot {
 public:
  /// The options' store of weights must be shared with no other session.
  StageSlot(const PipelineDefinition& pipeline, const EngineOptions& options);

  /// If another stage is in memory, drops its weights and the pages of its files, and empties the
  /// arena. A dry run only counts that.
  void make_room_for(size_t stage, const RunContext& context);

 private:
  WeightStore store_;
  std::shared_ptr<MemoryBudget> budget_;
  /// By stage. Some are read where they lie in their file, and never reach the store.
  std::vector<std::vector<WeightPtr>> stored_weights_;
  std::optional<size_t> occupant_;
};

}  // namespace kerf

#pragma once

#include <deque>

#include "pipeline/pipeline.h"
#include "pipeline/stage_slot.h"
#include "runtime/engine.h"

namespace kerf {

/// Runs a pipeline's stages in order, in one arena, and drops each tensor after the last stage that
/// reads it. Thread-safe, but with a slot, runs must take turns.
class PipelineRunner {
 public:
  /// Unless `slot` is null, each stage is put there before it runs. It must outlive the runner.
  PipelineRunner(PipelinePtr pipeline, const EngineOptions& options, StageSlot* slot = nullptr);

  /// Computes any tensors of any stages, and skips the stages that they do not need.
  std::vector<Tensor> run(const TensorMap& inputs, const std::vector<std::string>& outputs,
                          const RunContext& context) const;

 private:
  /// What a run asks of one stage.
  struct Visit {
    /// Empty if the stage is skipped.
    std::vector<std::string> wanted;
    /// The tensors from earlier stages that no later one reads.
    std::vector<std::string> expiring;
  };

  void check_names(const TensorMap& inputs) const;
  /// One for each stage.
  std::vector<Visit> plan_visits(const TensorMap& inputs,
                                 const std::vector<std::string>& outputs) const;

  PipelinePtr pipeline_;
  StageSlot* slot_;
  std::deque<Engine> engines_;
  /// The inputs, and the initializers that a caller may override.
  std::vector<std::string> accepted_names_;
};

}  // namespace kerf

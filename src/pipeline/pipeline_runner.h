#pragma once

#include <deque>

#include "pipeline/pipeline.h"
#include "runtime/engine.h"

namespace kerf {

/// Runs a pipeline's stages in order, in one arena. Thread-safe.
class PipelineRunner {
 public:
  PipelineRunner(PipelinePtr pipeline, const EngineOptions& options);

  /// Computes any tensors of any stages, and skips the stages that they do not need.
  std::vector<Tensor> run(const TensorMap& inputs, const std::vector<std::string>& outputs,
                          const RunContext& context) const;

 private:
  void check_names(const TensorMap& inputs) const;

  PipelinePtr pipeline_;
  std::deque<Engine> engines_;
  /// The inputs, and the initializers that a caller may override.
  std::vector<std::string> accepted_names_;
};

}  // namespace kerf

#pragma once

#include <mutex>
#include <vector>

#include "kerf/session_options.h"
#include "pipeline/pipeline_runner.h"

namespace kerf {

/// The names of the providers in this build.
std::vector<std::string> provider_names();

/// A pipeline compiled with some options, and the arenas of its runs. The public kerf::Session is
/// a handle to one. Thread-safe.
class SessionState {
 public:
  SessionState(PipelinePtr pipeline, const SessionOptions& options);

  const PipelinePtr& pipeline() const { return pipeline_; }
  const EngineOptions& engine_options() const { return engine_options_; }
  const std::vector<std::string>& warnings() const { return warnings_; }

  std::vector<Tensor> run(const TensorMap& inputs, const std::vector<std::string>& outputs,
                          std::vector<LayerProfile>* profile = nullptr) const;

 private:
  PipelinePtr pipeline_;
  std::vector<std::string> warnings_;
  EngineOptions engine_options_;
  PipelineRunner runner_;

  mutable std::mutex mutex_;
  /// As many as there have been runs at once.
  mutable std::vector<Arena> idle_arenas_;
};

}  // namespace kerf

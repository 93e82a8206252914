#pragma once

#include <optional>
#include <vector>

#include "base/memory.h"
#include "base/mutex.h"
#include "kerf/session_options.h"
#include "pipeline/pipeline_runner.h"
#include "providers/cpu/cpu_provider.h"
#include "runtime/memory_budget.h"

namespace kerf {

/// Opens the providers, and settles what else the options leave open. What cannot be done as they
/// ask goes to `warnings`.
EngineOptions choose_engine_options(const PipelineDefinition& pipeline,
                                    const SessionOptions& options, NarrowResults narrow_results,
                                    std::vector<std::string>& warnings);

/// A pipeline compiled with some options, and the arenas of its runs. The public kerf::Session is
/// a handle to one. Thread-safe.
class SessionState {
 public:
  /// A user's session keeps narrow results wide. The default suits comparing and verifying.
  SessionState(PipelinePtr pipeline, const SessionOptions& options,
               NarrowResults narrow_results = NarrowResults::Rounded);

  const PipelinePtr& pipeline() const { return pipeline_; }
  const EngineOptions& engine_options() const { return engine_options_; }
  const std::vector<std::string>& warnings() const { return warnings_; }

  /// `threads` may be fewer than the session has, and 0 stands for all of them.
  std::vector<Tensor> run(const TensorMap& inputs, const std::vector<std::string>& outputs,
                          std::vector<LayerProfile>* profile = nullptr, size_t threads = 0) const;

  /// How many runs of a stream go on at once, given StreamOptions::concurrent_runs.
  size_t count_lanes(int wanted) const;

  /// Plans a run for all the outputs, on inputs of these shapes. An input that they do not name has
  /// its declared shape, with 1 for each open size.
  MemoryNeed need_for(const std::map<std::string, Shape>& shapes) const;

 private:
  struct Choice {
    const PipelineRunner& runner;
    MemoryNeed need;
  };

  bool takes_turns() const { return engine_options_.budget || stage_slot_; }

  /// The usual runner, unless the run does not fit the budget and takes less in bands. The caller
  /// has the turn.
  Choice choose_runner(const TensorMap& inputs, const std::vector<std::string>& outputs) const;
  void require_room_for_smallest_run() const;

  /// The session's memory is all freed before this ends.
  struct HeapReturner {
    ~HeapReturner() { return_free_memory(); }
  } heap_returner_;
  PipelinePtr pipeline_;
  NarrowResults narrow_results_;
  std::vector<std::string> warnings_;
  EngineOptions engine_options_;
  FixedMemory::Charge code_charge_;
  /// Null unless the stages are held one at a time.
  std::unique_ptr<StageSlot> stage_slot_;
  PipelineRunner runner_;

  /// Under a budget, and with one stage at a time, runs take turns.
  mutable Turn turn_;
  /// Compiled when a run does not fit, and kept if it helps.
  mutable std::optional<PipelineRunner> banded_runner_;

  mutable Mutex mutex_;
  /// As many as there have been runs at once.
  mutable std::vector<Arena> idle_arenas_;
};

}  // namespace kerf

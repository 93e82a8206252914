#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "kerf/cancellation.h"
#include "kerf/pipeline.h"
#include "kerf/result_stream.h"
#include "kerf/session_options.h"

namespace kerf {

class Profiler;
class SessionState;

/// A model or a pipeline, compiled to run. Any number of threads may run it at once, and copies of
/// it share everything.
class KERF_API Session {
 public:
  /// Throws if the model has an operator that Kerf lacks, or shapes that cannot fit.
  explicit Session(const Pipeline& model, const SessionOptions& options = {});
  /// Opens `path` as Pipeline::open() does.
  explicit Session(const std::filesystem::path& path, const SessionOptions& options = {});

  /// As it was given or opened, without the session's rewrites.
  Pipeline model() const;
  /// Those that a run must be given.
  std::vector<TensorInfo> inputs() const;
  /// In the order in which a run returns them.
  std::vector<TensorInfo> outputs() const;
  /// The providers in use, in order of preference.
  std::vector<std::string> providers() const;
  /// What could not be done as the options asked.
  const std::vector<std::string>& warnings() const;

  /// Computes the outputs, in the order of outputs(). The inputs are read in place, and the results
  /// are the caller's own. The first run packs the weights, and the first with a shape plans for
  /// it.
  std::vector<Tensor> run(const TensorMap& inputs) const;

  /// Computes the named tensors, which may be any of the model's.
  std::vector<Tensor> run(const TensorMap& inputs, const std::vector<std::string>& outputs) const;

  /// The same, unless it is cancelled or takes too long.
  std::vector<Tensor> run(const TensorMap& inputs, const std::vector<std::string>& outputs,
                          const StopOptions& stop) const;

  /// Runs each input that `source` gives. Several go on at once, so that one input is in a later
  /// stage while the next is in an earlier one.
  ResultStream run_stream(InputSource source, const StreamOptions& options = {}) const;

  /// Stops profiling, writes the trace, and returns its path. That is empty if profiling is off or
  /// has ended. A trace that is never ended is written when the last copy of the session goes.
  std::filesystem::path end_profiling() const;

 private:
  std::shared_ptr<Profiler> profiler_;
  std::shared_ptr<const SessionState> state_;
};

/// Those in this build, the CPU first. Their devices may still be missing.
KERF_API std::vector<std::string> available_providers();

}  // namespace kerf

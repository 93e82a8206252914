#pragma once

#include <cstddef>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "kerf/precision.h"
#include "kerf/trust.h"

namespace kerf {

/// How far a session rewrites its own copy of the graph.
enum class OptimizationLevel {
  /// Every node runs as it is written. It is slow, and serves to rule out a rewrite as a cause.
  None,
  /// Constants are folded, and needless nodes removed.
  Basic,
  /// Layers are also fused, and images keep their channels last.
  All,
};

/// How a Session compiles and runs a model.
struct SessionOptions {
  /// The threads of one run, the caller's included. 0 stands for every core that the process has.
  int threads = 0;
  OptimizationLevel optimization = OptimizationLevel::All;
  /// In order of preference, such as "vulkan", "xnnpack" or "onnxruntime:QNN", or by ONNX Runtime's
  /// names. One that is not available gives a warning, and the CPU takes what the others leave.
  std::vector<std::string> providers = {};
  /// Unless it is 1, independent branches of the model run at the same time, and a run has the
  /// larger of this and `threads`. 0 stands for every core.
  int branch_threads = 1;
  /// The most resident memory, in bytes, that the session may add to the process. 0 sets no limit.
  size_t memory_budget = 0;
  /// The folder that keeps packed weights for the next start. If empty, none are kept.
  std::filesystem::path cache_dir = {};
  /// Records the loading and the runs, until Session::end_profiling() writes them as a trace.
  bool enable_profiling = false;
  /// The start of the trace's path. The time, a number and ".json" follow.
  std::string profile_file_prefix = "kerf_profile";
  /// The trace's whole path, in place of that.
  std::filesystem::path profile_file = {};
  /// Unless it is empty, the model is saved here as standard ONNX, simplified if `optimization`
  /// allows. Several stages are saved as a pipeline, in a folder of this name.
  std::filesystem::path optimized_model_filepath = {};
  /// Holds only one of a pipeline's stages in memory: its weights and its arena go before the next
  /// is loaded. Runs then take turns. With `cache_dir`, loading a stage costs little.
  bool one_stage_at_a_time = false;
  /// Checks a pipeline's files against the digests in its pipeline.json. The session must be given
  /// the pipeline's path.
  bool checks_digests = false;
  /// A digest or a public key for the files, and an encrypted model's secret. The session must be
  /// given the model's path.
  Trust trust = {};
  /// BFloat16 needs a processor that has such products, and elsewhere gives a warning.
  Precision precision = Precision::Float32;
  /// By provider, in any spelling, and then by key.
  std::map<std::string, std::map<std::string, std::string>> provider_options = {};
  /// Makes it an error if a provider is not available, or cannot run a piece that it has claimed.
  bool strict_providers = false;
};

/// Adds a provider's option that is written as "vulkan.device=1".
KERF_API void add_provider_option(std::string_view assignment, SessionOptions& options);

}  // namespace kerf

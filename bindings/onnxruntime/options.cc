#include "options.h"

#include "kerf/byte_size.h"
#include "slots.h"

kerf::SessionOptions OrtSessionOptions::resolve(const OrtEnv& environment) const {
  const OrtThreadingOptions& counts =
      takes_threads_from_environment ? environment.threads : threads;
  kerf::SessionOptions options = engine;
  options.threads = counts.intra_op_threads;
  options.branch_threads = is_parallel ? counts.inter_op_threads : 1;
  return options;
}

kerf::drop_in::Log OrtSessionOptions::log(const OrtEnv& environment) const {
  return {log_callback.value_or(environment.log_callback), log_id.value_or(environment.log_id),
          lowest_severity < 0 ? environment.lowest_severity.load() : lowest_severity};
}

namespace kerf::drop_in {
namespace {

OptimizationLevel optimization_for(GraphOptimizationLevel level) {
  switch (level) {
    case ORT_DISABLE_ALL: return OptimizationLevel::None;
    case ORT_ENABLE_BASIC: return OptimizationLevel::Basic;
    case ORT_ENABLE_EXTENDED:
    case ORT_ENABLE_LAYOUT:
    case ORT_ENABLE_ALL: return OptimizationLevel::All;
  }
  reject("there is no optimization level " + std::to_string(level) + "; give 0, 1, 2, 3 or 99");
}

bool entry_flag(std::string_view key, std::string_view value) {
  if (value != "0" && value != "1")
    reject(in_quotes(key) + " is " + in_quotes(value) + "; give 0 or 1");
  return value == "1";
}

/// The entries that reach what Kerf has and ONNX Runtime has not.
void apply_own_entry(SessionOptions& options, std::string_view key, std::string_view value) {
  if (key == "kerf.memory_budget") {
    options.memory_budget = parse_size(value);
  } else if (key == "kerf.cache_dir") {
    options.cache_dir = value;
  } else if (key == "kerf.one_stage_at_a_time") {
    options.one_stage_at_a_time = entry_flag(key, value);
  } else if (key == "kerf.strict_providers") {
    options.strict_providers = entry_flag(key, value);
  } else if (key == "kerf.precision") {
    options.precision = parse_precision(value);
  } else {
    reject("there is no entry " + in_quotes(key) +
           "; Kerf has kerf.memory_budget, kerf.cache_dir, kerf.one_stage_at_a_time, "
           "kerf.strict_providers and kerf.precision");
  }
}

void add_entries(OrtApi& api) {
  implement(api.AddSessionConfigEntry,
            [](OrtSessionOptions& options, std::string_view key, std::string_view value) {
              if (key.starts_with("kerf.")) apply_own_entry(options.engine, key, value);
              options.entries[std::string(key)] = value;
            });
  implement(api.HasSessionConfigEntry, [](const OrtSessionOptions& options, std::string_view key) {
    return options.entries.contains(key);
  });
  implement(api.GetSessionConfigEntry,
            [](const OrtSessionOptions& options, std::string_view key, char* buffer, size_t& size) {
              const auto entry = options.entries.find(key);
              if (entry == options.entries.end())
                reject("the options have no entry " + in_quotes(key));
              const size_t room = std::exchange(size, entry->second.size() + 1);
              if (!buffer) return;
              if (room < size)
                reject("the buffer is too small; give " + std::to_string(size) + " bytes");
              std::copy_n(entry->second.c_str(), size, buffer);
            });
  implement(api.GetSessionOptionsConfigEntries,
            [](const OrtSessionOptions& options) { return new OrtKeyValuePairs(options.entries); });
}

void add_dimension_overrides(OrtApi& api) {
  implement(api.AddFreeDimensionOverrideByName,
            [](OrtSessionOptions& options, std::string_view name, int64_t size) {
              if (name.empty() || size < 0) {
                reject("the dimension " + in_quotes(name) + " cannot be " + std::to_string(size) +
                       "; give its name, and a size of 0 or more");
              }
              options.sizes[std::string(name)] = size;
            });
  implement(api.AddFreeDimensionOverride,
            [](OrtSessionOptions& options, std::string_view denotation, int64_t /*size*/) {
              options.warnings.push_back("the dimensions denoted " + in_quotes(denotation) +
                                         " stay open; override them by their name instead");
            });
}

void add_session_options(OrtApi& api) {
  implement(api.CreateSessionOptions, [] { return new OrtSessionOptions; });
  implement(api.CloneSessionOptions,
            [](const OrtSessionOptions& options) { return new OrtSessionOptions(options); });
  release_with_delete(api.ReleaseSessionOptions);

  implement(api.SetIntraOpNumThreads, [](OrtSessionOptions& options, int count) {
    options.threads.intra_op_threads = count;
  });
  implement(api.SetInterOpNumThreads, [](OrtSessionOptions& options, int count) {
    options.threads.inter_op_threads = count;
  });
  implement(api.DisablePerSessionThreads,
            [](OrtSessionOptions& options) { options.takes_threads_from_environment = true; });
  implement(api.SetSessionExecutionMode, [](OrtSessionOptions& options, ExecutionMode mode) {
    options.is_parallel = mode == ORT_PARALLEL;
  });
  implement(api.SetSessionGraphOptimizationLevel,
            [](OrtSessionOptions& options, GraphOptimizationLevel level) {
              options.engine.optimization = optimization_for(level);
            });
  implement(api.SetOptimizedModelFilePath, [](OrtSessionOptions& options, std::string_view path) {
    options.engine.optimized_model_filepath = path;
  });
  implement(api.EnableProfiling, [](OrtSessionOptions& options, std::string_view prefix) {
    options.engine.enable_profiling = true;
    options.engine.profile_file_prefix = prefix;
  });
  implement(api.DisableProfiling,
            [](OrtSessionOptions& options) { options.engine.enable_profiling = false; });

  implement(api.SetSessionLogId,
            [](OrtSessionOptions& options, std::string_view id) { options.log_id = id; });
  implement(api.SetSessionLogSeverityLevel,
            [](OrtSessionOptions& options, int level) { options.lowest_severity = level; });
  implement(api.SetUserLoggingFunction,
            [](OrtSessionOptions& options, OrtLoggingFunction function, void* parameter) {
              options.log_callback = {function, parameter};
            });
  accept(api.SetSessionLogVerbosityLevel);

  // Kerf always plans one arena, and never picks a kernel by timing it.
  accept(api.EnableMemPattern);
  accept(api.DisableMemPattern);
  accept(api.EnableCpuMemArena);
  accept(api.DisableCpuMemArena);
  accept(api.SetDeterministicCompute);
}

void add_run_options(OrtApi& api) {
  implement(api.CreateRunOptions, [] { return new OrtRunOptions; });
  release_with_delete(api.ReleaseRunOptions);
  implement(api.RunOptionsSetTerminate,
            [](OrtRunOptions& options) { options.termination.cancel(); });
  implement(api.RunOptionsUnsetTerminate,
            [](OrtRunOptions& options) { options.termination.reset(); });

  implement(api.RunOptionsSetRunTag,
            [](OrtRunOptions& options, std::string_view tag) { options.tag = tag; });
  implement(api.RunOptionsGetRunTag,
            [](const OrtRunOptions& options) { return options.tag.c_str(); });
  implement(api.RunOptionsSetRunLogSeverityLevel,
            [](OrtRunOptions& options, int level) { options.lowest_severity = level; });
  implement(api.RunOptionsGetRunLogSeverityLevel,
            [](const OrtRunOptions& options) { return options.lowest_severity; });
  implement(api.RunOptionsSetRunLogVerbosityLevel,
            [](OrtRunOptions& options, int level) { options.verbosity = level; });
  implement(api.RunOptionsGetRunLogVerbosityLevel,
            [](const OrtRunOptions& options) { return options.verbosity; });
  implement(api.AddRunConfigEntry,
            [](OrtRunOptions& options, std::string_view key, std::string_view value) {
              options.entries[std::string(key)] = value;
            });
  api.GetRunConfigEntry = [](const OrtRunOptions* options, const char* key) noexcept {
    return options ? look_up(options->entries, key) : nullptr;
  };
}

}  // namespace

void add_options(OrtApi& api) {
  add_session_options(api);
  add_entries(api);
  add_dimension_overrides(api);
  add_run_options(api);
}

}  // namespace kerf::drop_in

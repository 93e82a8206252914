#include "environment.h"

#include <cstdio>

#include "slots.h"

namespace kerf::drop_in {

void Log::write(OrtLoggingLevel severity, const std::string& message) const {
  if (severity < lowest_severity) return;
  if (callback.function) {
    callback.function(callback.parameter, severity, "kerf", id.c_str(), "", message.c_str());
  } else {
    const char* label = severity >= ORT_LOGGING_LEVEL_WARNING ? "warning: " : "";
    std::fprintf(stderr, "kerf: %s%s\n", label, message.c_str());
  }
}

void add_environments(OrtApi& api) {
  implement(api.CreateEnv, [](OrtLoggingLevel level, std::string_view id) {
    return new OrtEnv{level, std::string(id)};
  });
  implement(api.CreateEnvWithCustomLogger, [](OrtLoggingFunction log, void* parameter,
                                              OrtLoggingLevel level, std::string_view id) {
    return new OrtEnv{level, std::string(id), {log, parameter}};
  });
  implement(api.CreateEnvWithGlobalThreadPools,
            [](OrtLoggingLevel level, std::string_view id, const OrtThreadingOptions& threads) {
              return new OrtEnv{level, std::string(id), {}, threads};
            });
  implement(api.CreateEnvWithCustomLoggerAndGlobalThreadPools,
            [](OrtLoggingFunction log, void* parameter, OrtLoggingLevel level, std::string_view id,
               const OrtThreadingOptions& threads) {
              return new OrtEnv{level, std::string(id), {log, parameter}, threads};
            });
  implement(api.CreateEnvWithOptions, [](const OrtEnvCreationOptions& options) {
    return new OrtEnv{
        options.logging_severity_level,
        options.log_id ? options.log_id : "",
        {options.custom_logging_function, options.custom_logging_param},
        options.threading_options ? *options.threading_options : OrtThreadingOptions()};
  });
  implement(api.UpdateEnvWithCustomLogLevel, [](OrtEnv& environment, OrtLoggingLevel level) {
    environment.lowest_severity = level;
  });
  release_with_delete(api.ReleaseEnv);
  // Kerf reports to nobody.
  accept(api.EnableTelemetryEvents);
  accept(api.DisableTelemetryEvents);
  accept(api.SetLanguageProjection);

  implement(api.CreateThreadingOptions, [] { return new OrtThreadingOptions; });
  implement(api.SetGlobalIntraOpNumThreads,
            [](OrtThreadingOptions& options, int count) { options.intra_op_threads = count; });
  implement(api.SetGlobalInterOpNumThreads,
            [](OrtThreadingOptions& options, int count) { options.inter_op_threads = count; });
  accept(api.SetGlobalSpinControl);
  accept(api.SetGlobalDenormalAsZero);
  release_with_delete(api.ReleaseThreadingOptions);
}

}  // namespace kerf::drop_in

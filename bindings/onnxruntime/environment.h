#pragma once

#include <onnxruntime_c_api.h>

#include <atomic>
#include <string>

struct OrtThreadingOptions {
  int intra_op_threads = 0;
  int inter_op_threads = 0;
};

namespace kerf::drop_in {

struct LogCallback {
  /// If null, messages go to stderr.
  OrtLoggingFunction function = nullptr;
  void* parameter = nullptr;
};

struct Log {
  LogCallback callback;
  std::string id;
  int lowest_severity = ORT_LOGGING_LEVEL_WARNING;

  void write(OrtLoggingLevel severity, const std::string& message) const;
};

}  // namespace kerf::drop_in

/// Only defaults for sessions, which copy what they need. Kerf's threads belong to the process.
struct OrtEnv {
  std::atomic<int> lowest_severity;
  std::string log_id;
  kerf::drop_in::LogCallback log_callback = {};
  OrtThreadingOptions threads = {};
};

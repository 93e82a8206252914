#pragma once

#include <onnxruntime_c_api.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "environment.h"
#include "kerf/cancellation.h"
#include "kerf/session_options.h"
#include "key_value_pairs.h"

struct OrtSessionOptions {
  /// Kerf's options, with the threads settled.
  kerf::SessionOptions resolve(const OrtEnv& environment) const;
  kerf::drop_in::Log log(const OrtEnv& environment) const;

  kerf::SessionOptions engine;
  OrtThreadingOptions threads;
  bool takes_threads_from_environment = false;
  bool is_parallel = false;
  /// By the names of open dimensions.
  std::map<std::string, int64_t> sizes;
  kerf::drop_in::Entries entries;
  /// They are logged when a session is made.
  std::vector<std::string> warnings;

  std::optional<kerf::drop_in::LogCallback> log_callback;
  std::optional<std::string> log_id;
  /// Negative for that of the environment.
  int lowest_severity = -1;
};

struct OrtRunOptions {
  kerf::Cancellation termination;
  // The rest is only kept for its getters.
  std::string tag;
  int lowest_severity = -1;
  int verbosity = 0;
  kerf::drop_in::Entries entries;
};

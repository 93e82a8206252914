#pragma once

#include <filesystem>
#include <functional>
#include <optional>

#include "kerf/pipeline.h"
#include "kerf/reports.h"
#include "kerf/session_options.h"

namespace kerf {

/// How benchmark() runs a model, on which inputs, and for how long.
struct BenchmarkOptions {
  SessionOptions session = {};
  SampleOptions samples = {};
  /// How many runs to time. If absent, as many as take `seconds`, and at least five.
  std::optional<int> runs = {};
  double seconds = 2;
  /// Also measures the throughput of Session::run_stream(), over as many inputs.
  bool streams = false;
};

/// Opens a model or a pipeline, and measures loading, the first run, latency and each layer.
KERF_API BenchmarkReport benchmark(const std::filesystem::path& path,
                                   const BenchmarkOptions& options = {});

/// The same for a model that is already open, whose time to load then leaves out the reading.
KERF_API BenchmarkReport benchmark(const Pipeline& model, const BenchmarkOptions& options = {});

}  // namespace kerf

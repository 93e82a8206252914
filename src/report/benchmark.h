#pragma once

#include "kerf/benchmark.h"
#include "pipeline/pipeline.h"

namespace kerf {

/// Measures a session of the pipeline that `open` returns. Calling that counts as loading. The
/// current trace, if any, gets the loading, the first run and a few more, but none that are timed.
BenchmarkReport measure_pipeline(const std::function<PipelinePtr()>& open,
                                 const BenchmarkOptions& options);

}  // namespace kerf

#pragma once

#include "kerf/benchmark.h"
#include "pipeline/pipeline.h"

namespace kerf {

/// Measures a session of the pipeline that `open` returns. Calling that counts as loading.
BenchmarkReport measure_pipeline(const std::function<PipelinePtr()>& open,
                                 const BenchmarkOptions& options);

}  // namespace kerf

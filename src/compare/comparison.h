#pragma once

#include "kerf/compare_options.h"
#include "pipeline/pipeline.h"

namespace kerf {

/// These implement the two forms of kerf::compare(), which describes them.
CompareReport compare_pipelines(const PipelinePtr& reference, const PipelinePtr& other,
                                const CompareOptions& options);

CompareReport compare_with_saved(const PipelinePtr& pipeline, const TensorMap& saved,
                                 const CompareOptions& options);

}  // namespace kerf

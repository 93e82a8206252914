#pragma once

#include <utility>

#include "pipeline/pipeline.h"

namespace kerf {

/// The two, with seeds that make corresponding random operators draw the same numbers. Nodes
/// correspond by their labels, and those without a counterpart share one seed.
std::pair<PipelinePtr, PipelinePtr> with_same_random_numbers(const PipelinePtr& a,
                                                             const PipelinePtr& b);

/// The inputs, with floats converted to the precision that the pipeline takes.
TensorMap in_precision_of(const PipelineDefinition& pipeline, TensorMap inputs);

}  // namespace kerf

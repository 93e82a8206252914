#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "pipeline/pipeline_runner.h"
#include "runtime/memory_need.h"

namespace kerf {

/// Plans a run, and calls no kernel.
MemoryNeed rehearse(const PipelineRunner& runner, const TensorMap& inputs,
                    const std::vector<std::string>& outputs);

/// Stand-ins for the pipeline's inputs. One that `shapes` does not name has its declared shape,
/// with 1 for each open size. Absent if an input has no rank, or is no tensor.
std::optional<TensorMap> stand_in_inputs(const PipelineDefinition& pipeline,
                                         const std::map<std::string, Shape>& shapes);

}  // namespace kerf

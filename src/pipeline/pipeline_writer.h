#pragma once

#include <filesystem>
#include <string>

#include "pipeline/pipeline.h"

namespace kerf {

/// Writes the stages and the pipeline file, and returns the path of that. With an empty prefix they
/// are stage1.onnx... and pipeline.json, and else <prefix>1.onnx... and <prefix>pipeline.json.
///
/// They appear together, as AtomicFolder describes, and the stages of the pipeline that they
/// replace go. No file that the stages are read from is replaced or removed.
std::filesystem::path write_pipeline(const PipelineDefinition& pipeline,
                                     const std::filesystem::path& folder,
                                     const std::string& prefix);

}  // namespace kerf

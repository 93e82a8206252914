#pragma once

#include <filesystem>
#include <string>

#include "pipeline/pipeline.h"

namespace kerf {

/// Whether the path stands for a pipeline, and not for a single model.
bool names_pipeline(const std::filesystem::path& path);

/// Opens a pipeline file, a folder that has a pipeline.json, or a single model.
PipelineDefinition open_pipeline(const std::filesystem::path& path);

/// Writes the stages and the pipeline file, and returns the path of that. With an empty prefix they
/// are stage1.onnx... and pipeline.json, and else <prefix>1.onnx... and <prefix>pipeline.json.
/// No file is replaced until all are on the disk.
std::filesystem::path write_pipeline(const PipelineDefinition& pipeline,
                                     const std::filesystem::path& folder,
                                     const std::string& prefix);

}  // namespace kerf

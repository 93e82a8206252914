#pragma once

#include <filesystem>
#include <set>

#include "pipeline/pipeline.h"

namespace kerf {

/// Whether the path stands for a pipeline, and not for a single model.
bool names_pipeline(const std::filesystem::path& path);

/// Opens a pipeline file, a folder that has a pipeline.json, or a single model. If it
/// `checks_digests`, it throws unless every file of every stage has a listed digest, and matches
/// it.
PipelineDefinition open_pipeline(const std::filesystem::path& path, bool checks_digests = false);

/// The file that a model was read from, and those in which its weights lie.
std::set<std::filesystem::path> source_files(const ModelDefinition& model);

}  // namespace kerf

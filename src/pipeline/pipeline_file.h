#pragma once

#include <filesystem>
#include <set>

#include "format/file_source.h"
#include "pipeline/pipeline.h"

namespace kerf {

/// Whether the path stands for a pipeline, and not for a single model.
bool names_pipeline(const std::filesystem::path& path);

/// Whether a file of this name is a pipeline's, if it is a file.
bool has_manifest_name(const std::filesystem::path& path);

/// A pipeline's file, given that or its folder. Throws if the folder has none.
std::filesystem::path manifest_path_of(const std::filesystem::path& path);

/// Opens a pipeline file, a folder that has a pipeline.json, or a single model. If it
/// `checks_digests`, it throws unless every file of every stage has a listed digest, and matches
/// it.
PipelineDefinition open_pipeline(const std::filesystem::path& path, bool checks_digests = false,
                                 const FileSource& source = {});

/// The file that a model was read from, and those in which its weights lie.
std::set<std::filesystem::path> source_files(const ModelDefinition& model);

}  // namespace kerf

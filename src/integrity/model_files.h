#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "base/bytes.h"

namespace kerf {

struct NamedFile {
  /// Relative to the first file's folder, with forward slashes.
  std::string name;
  Bytes contents;
};

/// The file that a path stands for: a folder's pipeline.json, or else itself.
std::filesystem::path main_file(const std::filesystem::path& path);

/// What a file that `main` refers to is called in its folder.
std::string name_beside(const std::filesystem::path& main, const std::filesystem::path& file);

/// All the files of a model or a pipeline, mapped, with the main one first. An encrypted model is
/// one file. Throws if it cannot be read.
std::vector<NamedFile> files_of_model(const std::filesystem::path& path);

}  // namespace kerf

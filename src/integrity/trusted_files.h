#pragma once

#include <filesystem>

#include "format/file_source.h"
#include "kerf/trust.h"

namespace kerf {

struct TrustedFiles {
  /// What to open. For an encrypted model it lies within that file's path.
  std::filesystem::path main;
  FileSource source;
};

/// The files of a model or a pipeline, each checked as `trust` asks when it is opened, and
/// decrypted if the model is encrypted.
TrustedFiles trusted_files(const std::filesystem::path& path, const Trust& trust);

}  // namespace kerf

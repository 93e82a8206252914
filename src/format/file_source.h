#pragma once

#include <filesystem>
#include <functional>

#include "base/bytes.h"

namespace kerf {

/// Where readers get the files of a model or a pipeline. A source that checks or decrypts them
/// hands over the very bytes that it has vouched for.
struct FileSource {
  std::function<Bytes(const std::filesystem::path&)> open = [](const std::filesystem::path& path) {
    return Bytes::map_file(path);
  };
  /// Whether the files are decrypted, and lie in memory only.
  bool is_confidential = false;
};

}  // namespace kerf

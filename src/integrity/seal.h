#pragma once

#include <filesystem>

#include "kerf/integrity.h"

namespace kerf {

/// As kerf::seal() describes.
SealReport write_seal(const std::filesystem::path& path,
                      const std::optional<std::string>& private_key);

/// As kerf::verify() describes.
IntegrityReport check_seal(const std::filesystem::path& path, const SealCheck& check);

}  // namespace kerf

#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

#include "integrity/model_files.h"

namespace kerf {

/// As kerf::encrypt() describes.
void write_encrypted(const std::filesystem::path& path, const std::filesystem::path& output,
                     std::string_view secret);

/// The files in an encrypted model, in memory, with the main one first.
std::vector<NamedFile> decrypt_in_memory(const Bytes& encrypted, std::string_view secret);

/// As kerf::decrypt() describes.
std::vector<std::filesystem::path> write_decrypted(const std::filesystem::path& path,
                                                   const std::filesystem::path& output,
                                                   std::string_view secret);

}  // namespace kerf

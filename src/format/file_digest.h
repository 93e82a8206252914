#pragma once

#include <filesystem>
#include <string>

#include "base/atomic_file.h"
#include "format/message.h"

namespace kerf {

/// The SHA-256 digest of a file, in lower-case hexadecimal. It takes little memory.
std::string digest_of_file(const std::filesystem::path& path);

/// Writes `contents` to a file that is still empty, and returns their digest. Hashing takes about
/// as long as a fast disk does, so each block is hashed while the one before it is being written.
std::string write_with_digest(const Message& contents, AtomicFile& file);

}  // namespace kerf

#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace kerf {

/// From OpenSSL's generator.
std::string random_bytes(size_t count);

/// The given secret, or else that in KERF_KEY, without what editors add to a file: a byte order
/// mark and the line's end. Throws if there is none.
std::string resolve_secret(const std::optional<std::string>& given);

/// Whether a secret is 64 hexadecimal digits, and so too strong to need a slow derivation.
bool is_random_key(std::string_view secret);

/// Writes a file that only its owner can read. Throws if it exists.
void write_private_file(const std::filesystem::path& path, std::string_view contents);

}  // namespace kerf

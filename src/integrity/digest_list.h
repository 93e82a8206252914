#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "kerf/integrity.h"

namespace kerf {

/// As sha256sum writes it.
std::string format_digest_list(std::span<const FileDigest> files);

/// Reads what sha256sum, md5sum, shasum, openssl and certutil write, in UTF-8 or UTF-16, and bare
/// digests, which get an empty name. Throws if there is no digest, or one of another length.
std::vector<FileDigest> parse_digest_list(std::string_view bytes);

/// Whether the text is so many hexadecimal digits.
bool is_hexadecimal(std::string_view text, size_t length);

inline constexpr size_t kSha256Digits = 64;
inline constexpr size_t kMd5Digits = 32;

}  // namespace kerf

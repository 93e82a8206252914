#pragma once

#include <string_view>

namespace kerf {

/// What an encrypted file starts with.
inline constexpr std::string_view kEncryptedMagic = "\x89KERFENC";

inline bool is_encrypted(std::string_view contents) {
  return contents.starts_with(kEncryptedMagic);
}

}  // namespace kerf

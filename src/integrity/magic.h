#pragma once

#include <string_view>

namespace kerf {

/// What an encrypted file starts with.
inline constexpr std::string_view kEncryptedMagic = "\x89KERFENC";

}  // namespace kerf

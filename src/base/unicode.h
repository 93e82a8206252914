#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace kerf {

inline constexpr char32_t kLastCodePoint = 0x10ffff;

struct Character {
  uint32_t code;
  /// In bytes; 0 if the text does not start with valid UTF-8.
  size_t length;
};

/// The first character of a text that is not empty.
Character first_character(std::string_view text);

/// The code points of `text`, or nothing if it is not UTF-8.
std::optional<std::u32string> decode_utf8(std::string_view text);

/// A code that Unicode lacks becomes U+FFFD.
void append_utf8(uint32_t code, std::string& text);

/// A text file's contents without a byte order mark. Windows PowerShell saves text as UTF-16, which
/// is known by that mark, and converted.
std::string saved_text_as_utf8(std::string_view bytes);

}  // namespace kerf

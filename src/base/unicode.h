#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace kerf {

struct Character {
  uint32_t code;
  /// In bytes; 0 if the text does not start with valid UTF-8.
  size_t length;
};

/// The first character of a text that is not empty.
Character first_character(std::string_view text);

/// A byte that is no valid UTF-8 becomes U+FFFD.
std::vector<uint32_t> code_points(std::string_view text);

/// A code that Unicode lacks becomes U+FFFD.
void append_utf8(uint32_t code, std::string& text);

}  // namespace kerf

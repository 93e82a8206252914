#pragma once

#include <algorithm>
#include <string_view>

namespace kerf {

/// The text without any of `blanks` at either end.
inline std::string_view trimmed(std::string_view text, std::string_view blanks = " ") {
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

}  // namespace kerf

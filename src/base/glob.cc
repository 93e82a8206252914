#include "base/glob.h"

namespace kerf {
namespace {

/// Where the UTF-8 character after the one at `index` starts.
size_t next_character(std::string_view text, size_t index) {
  ++index;
  while (index < text.size() && (static_cast<unsigned char>(text[index]) & 0xC0) == 0x80) ++index;
  return index;
}

}  // namespace

bool matches_glob(std::string_view pattern, std::string_view text) {
  // Only the latest star is ever widened, so no pattern takes exponential time.
  size_t after_star = std::string_view::npos;
  size_t star_end = 0;
  size_t position = 0;
  for (size_t index = 0; index < text.size();) {
    const bool has_more = position < pattern.size();
    if (has_more && pattern[position] == '*') {
      after_star = ++position;
      star_end = index;
    } else if (has_more && (pattern[position] == '?' || pattern[position] == text[index])) {
      index = pattern[position++] == '?' ? next_character(text, index) : index + 1;
    } else if (after_star != std::string_view::npos) {
      position = after_star;
      index = star_end = next_character(text, star_end);
    } else {
      return false;
    }
  }
  return pattern.find_first_not_of('*', position) == std::string_view::npos;
}

bool is_glob(std::string_view text) { return text.find_first_of("*?") != std::string_view::npos; }

}  // namespace kerf

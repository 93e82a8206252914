#include "report/view/shell_word.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace kerf::viewing {
namespace {

bool is_plain(char letter) {
  return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
         (letter >= '0' && letter <= '9') ||
         std::string_view("_-./:,+@").find(letter) != std::string_view::npos;
}

std::string with_escapes(std::string_view text) {
  std::string word = "$'";
  for (const char letter : text) {
    word += is_plain(letter) ? std::string(1, letter)
                             : fmt::format("\\{:03o}", static_cast<unsigned char>(letter));
  }
  return word + "'";
}

/// A backslash goes outside the quotes too, since fish takes it for an escape within them.
std::string in_quotes(std::string_view text) {
  std::string word = "'";
  for (const char letter : text)
    word +=
        letter == '\'' || letter == '\\' ? fmt::format("'\\{}'", letter) : std::string(1, letter);
  return word + "'";
}

}  // namespace

std::optional<std::string> shell_word(std::string_view text) {
  if (text.find('\0') != std::string_view::npos) return std::nullopt;
  if (!text.empty() && std::ranges::all_of(text, is_plain)) return std::string(text);
  return printable(text) == text ? in_quotes(text) : with_escapes(text);
}

}  // namespace kerf::viewing

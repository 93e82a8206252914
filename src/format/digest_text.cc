#include <fmt/core.h>

#include <cctype>

#include "format/digest.h"

namespace kerf {

std::string to_hexadecimal(std::string_view bytes) {
  std::string text;
  for (const unsigned char byte : bytes) text += fmt::format("{:02x}", byte);
  return text;
}

std::string plain_digest(std::string_view text) {
  std::string digest;
  for (const unsigned char letter : text) {
    if (std::isspace(letter) == 0) digest += static_cast<char>(std::tolower(letter));
  }
  for (const std::string_view prefix : {"sha256:", "md5:"}) {
    if (digest.starts_with(prefix)) digest.erase(0, prefix.size());
  }
  return digest;
}

}  // namespace kerf

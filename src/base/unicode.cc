#include "base/unicode.h"

#include <algorithm>
#include <array>

namespace kerf {
namespace {

constexpr uint32_t kReplacement = 0xfffd;
/// The least code that needs 2, 3 and 4 bytes.
constexpr std::array<uint32_t, 3> kLeast = {0x80, 0x800, 0x10000};

bool is_character(uint32_t code) {
  return code <= kLastCodePoint && (code < 0xd800 || code > 0xdfff);
}

}  // namespace

Character first_character(std::string_view text) {
  constexpr Character kInvalid = {kReplacement, 0};
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return {lead, 1};
  const size_t length = 2 + size_t{lead >= 0xe0} + size_t{lead >= 0xf0};
  if (lead < 0xc2 || lead > 0xf4 || text.size() < length) return kInvalid;
  uint32_t code = lead & (0xffU >> (length + 1));
  for (const char next : text.substr(1, length - 1)) {
    if ((next & 0xc0) != 0x80) return kInvalid;
    code = code << 6 | (next & 0x3f);
  }
  return code >= kLeast[length - 2] && is_character(code) ? Character{code, length} : kInvalid;
}

std::optional<std::u32string> decode_utf8(std::string_view text) {
  std::u32string codes;
  while (!text.empty()) {
    const Character character = first_character(text);
    if (character.length == 0) return std::nullopt;
    codes.push_back(character.code);
    text.remove_prefix(character.length);
  }
  return codes;
}

void append_utf8(uint32_t code, std::string& text) {
  if (!is_character(code)) code = kReplacement;
  auto following = std::ranges::upper_bound(kLeast, code) - kLeast.begin();
  text += static_cast<char>(following == 0 ? code : 0xff80U >> following | code >> 6 * following);
  while (following-- > 0) text += static_cast<char>(0x80 | (code >> 6 * following & 0x3f));
}

std::string saved_text_as_utf8(std::string_view bytes) {
  if (bytes.starts_with("\xef\xbb\xbf")) return std::string(bytes.substr(3));
  const size_t high = bytes.starts_with("\xff\xfe") ? 1 : 0;
  if (high == 0 && !bytes.starts_with("\xfe\xff")) return std::string(bytes);
  const auto unit = [&](size_t at) -> uint32_t {
    return static_cast<unsigned char>(bytes[at + high]) << 8 |
           static_cast<unsigned char>(bytes[at + 1 - high]);
  };
  std::string text;
  for (size_t at = 2; at + 1 < bytes.size(); at += 2) {
    uint32_t code = unit(at);
    if (code >> 10 == 0xd800 >> 10 && at + 3 < bytes.size() && unit(at + 2) >> 10 == 0xdc00 >> 10) {
      at += 2;
      code = 0x10000 + ((code & 0x3ff) << 10 | (unit(at) & 0x3ff));
    }
    append_utf8(code, text);
  }
  return text;
}

}  // namespace kerf

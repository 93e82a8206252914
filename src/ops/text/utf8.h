#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace kerf::ops {

inline constexpr char32_t kLastCodePoint = 0x10FFFF;

/// The code points of `text`, or nothing if it is not UTF-8.
inline std::optional<std::u32string> decode_utf8(std::string_view text) {
  constexpr std::array<char32_t, 4> kLeast = {0, 0x80, 0x800, 0x10000};
  std::u32string points;
  points.reserve(text.size());
  for (size_t i = 0; i < text.size();) {
    const auto lead = static_cast<uint8_t>(text[i++]);
    const size_t more = lead >= 0xF0 ? 3 : lead >= 0xE0 ? 2 : lead >= 0xC0 ? 1 : 0;
    if (lead >= 0xF8 || more > text.size() - i || (more == 0 && lead >= 0x80)) return {};
    char32_t point = lead & (0x7F >> more);
    for (const char byte : text.substr(i, more)) {
      if ((byte & 0xC0) != 0x80) return {};
      point = point << 6 | (byte & 0x3F);
    }
    if (point < kLeast[more] || point > kLastCodePoint) return {};
    points.push_back(point);
    i += more;
  }
  return points;
}

inline void append_utf8(std::string& text, char32_t point) {
  constexpr std::array<uint8_t, 4> kLeads = {0, 0xC0, 0xE0, 0xF0};
  const int more = int{point >= 0x80} + int{point >= 0x800} + int{point >= 0x10000};
  text.push_back(static_cast<char>(kLeads[more] | point >> 6 * more));
  for (int i = more - 1; i >= 0; --i)
    text.push_back(static_cast<char>(0x80 | (point >> 6 * i & 0x3F)));
}

}  // namespace kerf::ops

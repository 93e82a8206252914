#include "report/display_width.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/unicode.h"

namespace kerf {
namespace {

constexpr std::string_view kEllipsis = "...";

/// Combining accents, joiners and variation selectors.
constexpr auto kZeroWidth = std::to_array<std::pair<uint32_t, uint32_t>>({
    {0x0300, 0x036f},
    {0x1ab0, 0x1aff},
    {0x1dc0, 0x1dff},
    {0x200b, 0x200d},
    {0x20d0, 0x20ff},
    {0x3099, 0x309a},
    {0xfe00, 0xfe0f},
    {0xfe20, 0xfe2f},
    {0xfeff, 0xfeff},
});

struct Glyph {
  size_t bytes;
  size_t columns;
};

Glyph first_glyph(std::string_view text) {
  const Character character = first_character(text);
  const size_t bytes = character.length;
  if (bytes <= 1) return {1, 1};
  const auto has_it = [&](const auto& range) {
    return range.first <= character.code && character.code <= range.second;
  };
  if (std::ranges::any_of(kZeroWidth, has_it)) return {bytes, 0};
  // fmt knows the wide characters, and tells by the padding that it adds.
  return {bytes, 2 - (fmt::formatted_size("{:<2}", text.substr(0, bytes)) - bytes)};
}

/// The bytes of the longest start of the text that fits.
size_t fitting_bytes(std::string_view text, size_t width) {
  size_t end = 0;
  while (end < text.size()) {
    const Glyph glyph = first_glyph(text.substr(end));
    if (glyph.columns > width) break;
    width -= glyph.columns;
    end += glyph.bytes;
  }
  return end;
}

/// The last space after the start, or npos. One within a shape's brackets comes second.
size_t last_break(std::string_view text) {
  const size_t space = text.rfind(' ');
  if (space == std::string_view::npos || space == 0) return std::string_view::npos;
  const size_t bracket = text.find_last_of("[]", space);
  if (bracket == std::string_view::npos || text[bracket] == ']') return space;
  const size_t earlier = text.rfind(' ', bracket);
  return earlier == std::string_view::npos || earlier == 0 ? space : earlier;
}

}  // namespace

size_t display_width(std::string_view text) {
  size_t width = 0;
  while (!text.empty()) {
    const Glyph glyph = first_glyph(text);
    width += glyph.columns;
    text.remove_prefix(glyph.bytes);
  }
  return width;
}

std::string shortened(std::string_view text, size_t width) {
  const size_t whole = display_width(text);
  if (whole <= width) return std::string(text);
  const size_t room = width - std::min(width, kEllipsis.size());
  const std::string_view start = text.substr(0, fitting_bytes(text, room / 2));
  const size_t end_width = room - display_width(start);
  // One column more may be needed to pass the second half of a wide character.
  std::string_view end = text.substr(fitting_bytes(text, whole - end_width));
  if (display_width(end) > end_width) end = text.substr(fitting_bytes(text, whole - end_width + 1));
  return fmt::format("{}{}{}", start, kEllipsis, end);
}

std::vector<std::string_view> wrapped(std::string_view text, size_t width) {
  std::vector<std::string_view> lines;
  do {
    size_t end = fitting_bytes(text, std::max<size_t>(width, 2));
    size_t next = end;
    if (end < text.size()) {
      const size_t space = last_break(text.substr(0, end + 1));
      if (space != std::string_view::npos) {
        end = space;
        next = space + 1;
      }
    }
    lines.push_back(text.substr(0, end));
    text.remove_prefix(next);
  } while (!text.empty());
  return lines;
}

}  // namespace kerf

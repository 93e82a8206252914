#include "base/text.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "base/fail.h"
#include "base/parse_number.h"
#include "base/unicode.h"

namespace kerf {
namespace {

/// The length of the harmless UTF-8 character that starts `text`, or 0 if there is none.
size_t printable_prefix(std::string_view text) {
  const auto [code, length] = first_character(text);
  const bool is_control = code < 0x20 || (code >= 0x7f && code < 0xa0);
  // The marks, overrides and isolates of direction, and the separators of lines and paragraphs.
  const bool reorders_text = code == 0x061c || code == 0x200e || code == 0x200f ||
                             (code >= 0x2028 && code <= 0x202e) ||
                             (code >= 0x2066 && code <= 0x2069);
  return is_control || reorders_text ? 0 : length;
}

size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j < row.size(); ++j) {
      const size_t substituted = diagonal + size_t{letter != b[j - 1]};
      diagonal = row[j];
      row[j] = std::min({substituted, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

std::string format_scaled(double value, double step, std::span<const std::string_view> units) {
  size_t unit = 0;
  for (; value >= step && unit + 1 < units.size(); ++unit) value /= step;
  return fmt::format("{:.{}f}{}", value, unit == 0 ? 0 : 1, units[unit]);
}

}  // namespace

std::string_view version() { return KERF_VERSION; }

std::string printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const size_t length = printable_prefix(text);
    if (length == 0) {
      result += fmt::format("\\x{:02x}", static_cast<unsigned char>(text[0]));
    } else {
      result += text.substr(0, length);
    }
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return result;
}

Shape parse_shape(std::string_view text) {
  std::string digits(text);
  std::ranges::replace_if(
      digits, [](char c) { return std::string_view("xX,[]()").find(c) != std::string_view::npos; },
      ' ');
  Shape shape;
  for (const std::string_view piece : split_text(digits, ' ')) {
    if (!parse_number(piece, shape.emplace_back()) || shape.back() < 0) {
      fail(ErrorCode::InvalidArgument, "{} is not a shape; write it as 1x3x640x640", quote(text));
    }
  }
  return shape;
}

std::string format_shape(const Shape& shape) {
  std::vector<std::string> sizes;
  for (const int64_t size : shape) sizes.push_back(std::to_string(size));
  return "[" + join(sizes, ", ") + "]";
}

std::string join(std::span<const std::string> parts, std::string_view separator) {
  std::string result;
  for (size_t i = 0; i < parts.size(); ++i) {
    if (i > 0) result += separator;
    result += parts[i];
  }
  return result;
}

std::vector<std::string_view> split_text(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (size_t start = 0; start < text.size();) {
    const size_t end = std::min(text.find(separator, start), text.size());
    if (end > start) pieces.push_back(text.substr(start, end - start));
    start = end + 1;
  }
  return pieces;
}

std::string quote_list(std::span<const std::string> names) {
  constexpr size_t kMostShown = 12;
  std::vector<std::string> shown;
  for (const std::string& name : names.first(std::min(names.size(), kMostShown))) {
    shown.push_back(quote(name));
  }
  if (names.size() > kMostShown) {
    shown.push_back(fmt::format("and {} more", names.size() - kMostShown));
  }
  return names.empty() ? "none" : join(shown, ", ");
}

std::string suggest(std::string_view name, std::span<const std::string> candidates) {
  constexpr size_t kLongestCompared = 256;
  constexpr size_t kMostSuggested = 3;
  name = name.substr(0, kLongestCompared);
  size_t nearest = std::max<size_t>(2, name.size() / 3);
  std::vector<std::string> found;
  for (const std::string& candidate : candidates) {
    const size_t distance =
        edit_distance(name, std::string_view(candidate).substr(0, kLongestCompared));
    if (distance < nearest) found.clear();
    if (distance <= nearest && found.size() < kMostSuggested) found.push_back(quote(candidate));
    nearest = std::min(nearest, distance);
  }
  return found.empty() ? "" : "; did you mean " + join(found, " or ") + "?";
}

std::string format_bytes(double bytes) {
  constexpr std::array<std::string_view, 5> kUnits = {" B", " KiB", " MiB", " GiB", " TiB"};
  return format_scaled(bytes, 1024, kUnits);
}

std::string format_count(double count) {
  constexpr std::array<std::string_view, 5> kUnits = {"", " K", " M", " G", " T"};
  return format_scaled(count, 1000, kUnits);
}

}  // namespace kerf

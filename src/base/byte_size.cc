#include "kerf/byte_size.h"
#include "base/trimmed.h"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <limits>
#include <optional>
#include <string>

#include "base/fail.h"
#include "base/parse_number.h"

namespace kerf {
namespace {

/// The power of two that a unit stands for.
std::optional<int> exponent_of(std::string_view spelling) {
  std::string unit(spelling);
  std::ranges::transform(unit, unit.begin(),
                         [](unsigned char letter) { return std::tolower(letter); });
  if (unit.empty() || unit == "b" || unit == "bytes") return 0;
  const size_t prefix = std::string_view("kmgt").find(unit[0]);
  const std::string rest = unit.substr(1);
  if (prefix == std::string_view::npos) return std::nullopt;
  if (!rest.empty() && rest != "b" && rest != "i" && rest != "ib") return std::nullopt;
  return 10 * static_cast<int>(prefix + 1);
}

}  // namespace

size_t parse_size(std::string_view text) {
  const std::string_view size = trimmed(text);
  const std::string_view digits = size.substr(0, size.find_first_not_of("0123456789."));
  double number = 0;
  const std::optional<int> exponent = exponent_of(trimmed(size.substr(digits.size())));
  if (!parse_number(digits, number) || !exponent) {
    fail(ErrorCode::InvalidArgument,
         "{} is not a size; write it as 64MB, 1.5GB, 512MiB or a number of bytes", quote(text));
  }
  const double bytes = std::ldexp(number, *exponent);
  if (number > 0 && bytes < 1)
    fail(ErrorCode::InvalidArgument, "{} is less than a byte; add a unit, such as GB", quote(text));
  if (bytes >= std::ldexp(1.0, std::numeric_limits<size_t>::digits - 1))
    fail(ErrorCode::InvalidArgument, "{} is too large a size; check its unit", quote(text));
  return static_cast<size_t>(bytes);
}

}  // namespace kerf

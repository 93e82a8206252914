#include "base/parse_number.h"

#include <cerrno>
#include <clocale>
#include <cmath>
#include <cstdlib>
#include <string>

#ifdef __APPLE__
#include <xlocale.h>
#endif

namespace kerf {
namespace {

template <typename T>
bool parse_in_c_locale(std::string_view text, T& number, T (*read)(const char*, char**)) {
  // Unlike std::from_chars(), strtod takes leading space, a plus sign and hexadecimal digits.
  if (text.empty() || text.front() == '+' || text.front() <= ' ' ||
      text.find_first_of("xX") < text.find('('))
    return false;
  static auto* const plain = newlocale(LC_ALL_MASK, "C", nullptr);
  const std::string terminated(text);
  char* end = nullptr;
  auto* const former = uselocale(plain);
  errno = 0;
  const T value = read(terminated.c_str(), &end);
  // A denormal sets ERANGE too.
  const bool is_out_of_range = errno == ERANGE && (value == 0 || std::isinf(value));
  uselocale(former);
  if (is_out_of_range || end != terminated.data() + terminated.size()) return false;
  number = value;
  return true;
}

}  // namespace

bool parse_with_c_library(std::string_view text, float& number) {
  return parse_in_c_locale(text, number, std::strtof);
}

bool parse_with_c_library(std::string_view text, double& number) {
  return parse_in_c_locale(text, number, std::strtod);
}

}  // namespace kerf

#include "base/letter_case.h"

#include <clocale>
#include <cwctype>

#include "base/fail.h"

#ifdef __APPLE__
#include <xlocale.h>
#endif

namespace kerf {
namespace {

locale_t unicode_locale() {
  static const auto locale = [] {
    const auto neutral = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    return neutral ? neutral : newlocale(LC_CTYPE_MASK, "en_US.UTF-8", nullptr);
  }();
  if (!locale)
    fail(ErrorCode::Unsupported, "changing case beyond ASCII needs the locale C.UTF-8; install it");
  return locale;
}

}  // namespace

char32_t to_lower_case(char32_t point) { return towlower_l(point, unicode_locale()); }

char32_t to_upper_case(char32_t point) { return towupper_l(point, unicode_locale()); }

}  // namespace kerf

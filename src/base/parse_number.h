#pragma once

#include <charconv>
#include <string_view>

namespace kerf {

/// parse_number() on top of strtod, for the libc++ of Android and of Apple's systems, whose
/// std::from_chars() reads only integers.
bool parse_with_c_library(std::string_view text, float& number);
bool parse_with_c_library(std::string_view text, double& number);

/// Whether all of `text` spells a number that a T can hold, as std::from_chars() reads it.
template <typename T>
bool parse_number(std::string_view text, T& number) {
#ifndef __cpp_lib_to_chars
  if constexpr (std::is_floating_point_v<T>) {
    return parse_with_c_library(text, number);
  } else
#endif
  {
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    return error == std::errc() && end == text.data() + text.size();
  }
}

}  // namespace kerf

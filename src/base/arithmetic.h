#pragma once

#include <concepts>
#include <cstdint>
#include <type_traits>

#include "base/fail.h"

namespace kerf {

template <std::integral T>
T checked_add(T a, std::type_identity_t<T> b) {
  T sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) {
    fail(ErrorCode::InvalidModel, "a size is too large: {} + {} overflows", a, b);
  }
  return sum;
}

template <std::integral T>
T checked_multiply(T a, std::type_identity_t<T> b) {
  T product = 0;
  if (__builtin_mul_overflow(a, b, &product)) {
    fail(ErrorCode::InvalidModel, "a size is too large: {} * {} overflows", a, b);
  }
  return product;
}

/// Rounds towards minus infinity. `b` must be positive.
constexpr int64_t floor_divide(int64_t a, int64_t b) { return a / b - int64_t{a % b < 0}; }

/// Rounds up. `b` must be positive.
template <std::integral T>
constexpr T ceil_divide(T a, std::type_identity_t<T> b) {
  return a / b + T{a % b > 0};
}

template <std::integral T>
constexpr T round_up(T value, std::type_identity_t<T> multiple) {
  return ceil_divide(value, multiple) * multiple;
}

}  // namespace kerf

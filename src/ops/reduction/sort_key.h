#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <type_traits>

namespace kerf::ops {

/// An integer that sorts as the number does, so that one sort serves every type. Both zeros are
/// equal, and so are all NaNs, which come last.
template <typename T>
uint64_t sort_key(T x) {
  constexpr uint64_t kSign = uint64_t{1} << 63;
  if constexpr (std::is_floating_point_v<T>) {
    if (std::isnan(x)) return ~uint64_t{0};
    const auto bits = std::bit_cast<uint64_t>(static_cast<double>(x) + 0.0);
    return bits ^ (kSign | (0 - (bits >> 63)));
  } else {
    return static_cast<uint64_t>(x) ^ (std::is_signed_v<T> ? kSign : 0);
  }
}

}  // namespace kerf::ops

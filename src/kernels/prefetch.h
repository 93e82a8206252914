#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "base/memory.h"

namespace kerf::kernels {

/// Asks for some memory to be brought into the second-level cache.
inline void fetch(const void* start, size_t bytes) {
  for (size_t offset = 0; offset < bytes; offset += kAlignment)
    __builtin_prefetch(static_cast<const char*>(start) + offset, 0, 2);
}

/// Fetches some memory into the cache, a little in each turn of a loop that is busy with other
/// memory. The address is an integer, since it may run past the end of an allocation.
struct Prefetch {
  uintptr_t address;
  size_t step;

  /// Spreads `bytes` over this many calls of advance(), but skips no cache line.
  static Prefetch over(const void* start, size_t bytes, size_t steps) {
    return {.address = reinterpret_cast<uintptr_t>(start),
            .step = steps == 0 ? 0 : std::min((bytes + steps - 1) / steps, kAlignment)};
  }

  /// A locality of 2 asks for the second-level cache, and 3 for the first.
  template <int kLocality = 2>
  __attribute__((always_inline)) void advance() {
    __builtin_prefetch(reinterpret_cast<const void*>(address), 0, kLocality);
    address += step;
  }
};

}  // namespace kerf::kernels

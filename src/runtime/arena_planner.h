#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace kerf {

/// Memory that is needed from one step to another, both included.
struct Lifetime {
  size_t bytes;
  size_t first;
  size_t last;
};

struct ArenaLayout {
  /// One for each lifetime, on a cache line.
  std::vector<size_t> offsets;
  size_t bytes = 0;
};

/// Places blocks so that no two that live at once overlap. The largest go first, each into the
/// tightest gap that its contemporaries leave.
ArenaLayout plan_arena(std::span<const Lifetime> lifetimes);

}  // namespace kerf

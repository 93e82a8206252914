#include "runtime/arena_planner.h"

#include <algorithm>
#include <numeric>
#include <optional>

#include "base/arithmetic.h"
#include "base/memory.h"

namespace kerf {
namespace {

template <typename Key>
std::vector<size_t> indices_by(std::span<const Lifetime> lifetimes, const Key& key) {
  std::vector<size_t> indices(lifetimes.size());
  std::iota(indices.begin(), indices.end(), 0);
  std::erase_if(indices, [&](size_t index) { return lifetimes[index].bytes == 0; });
  std::ranges::stable_sort(indices, {}, [&](size_t index) { return key(lifetimes[index]); });
  return indices;
}

/// For each block, those that live at the same time as it.
std::vector<std::vector<size_t>> find_contemporaries(std::span<const Lifetime> lifetimes) {
  std::vector<std::vector<size_t>> contemporaries(lifetimes.size());
  std::vector<size_t> alive;
  for (const size_t index :
       indices_by(lifetimes, [](const Lifetime& block) { return block.first; })) {
    std::erase_if(alive,
                  [&](size_t other) { return lifetimes[other].last < lifetimes[index].first; });
    contemporaries[index] = alive;
    for (const size_t other : alive) contemporaries[other].push_back(index);
    alive.push_back(index);
  }
  return contemporaries;
}

}  // namespace

ArenaLayout plan_arena(std::span<const Lifetime> lifetimes) {
  const std::vector<std::vector<size_t>> contemporaries = find_contemporaries(lifetimes);
  ArenaLayout layout{.offsets = std::vector<size_t>(lifetimes.size())};
  std::vector<size_t> ends(lifetimes.size());  // 0 until placed.
  for (const size_t index :
       indices_by(lifetimes, [](const Lifetime& block) { return ~block.bytes; })) {
    const size_t bytes = round_up(lifetimes[index].bytes, kAlignment);
    std::vector<std::pair<size_t, size_t>> taken;
    for (const size_t other : contemporaries[index]) {
      if (ends[other] > 0) taken.emplace_back(layout.offsets[other], ends[other]);
    }
    std::ranges::sort(taken);

    size_t free_from = 0;
    std::optional<std::pair<size_t, size_t>> tightest;  // The gap's size and offset.
    for (const auto& [begin, end] : taken) {
      if (begin >= free_from + bytes) {
        const std::pair gap(begin - free_from, free_from);
        tightest = std::min(tightest.value_or(gap), gap);
      }
      free_from = std::max(free_from, end);
    }
    layout.offsets[index] = tightest ? tightest->second : free_from;
    ends[index] = checked_add(layout.offsets[index], bytes);
    layout.bytes = std::max(layout.bytes, ends[index]);
  }
  return layout;
}

}  // namespace kerf

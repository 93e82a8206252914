#include "runtime/run_context.h"

#include <algorithm>
#include <iterator>

#include "base/memory.h"

namespace kerf {

std::byte* Arena::reserve(size_t bytes) {
  if (!memory_ || bytes > capacity_) {
    // Shapes that have grown tend to grow again, and pages cost nothing until they are touched.
    const size_t capacity = std::max(bytes, 2 * capacity_);
    release();
    memory_ = allocate_pages(capacity);
    capacity_ = capacity;
  }
  used_ = std::max(used_, bytes);
  return memory_.get();
}

void Arena::release() {
  memory_.reset();
  capacity_ = used_ = 0;
}

std::span<Arena> Arena::branches(size_t count) {
  if (branches_.size() < count) branches_.resize(count);
  return branches_;
}

void run_side_by_side(size_t count, const RunContext& context,
                      FunctionRef<void(size_t, const RunContext&)> work) {
  const std::span<Arena> arenas = context.arena.branches(context.team.size());
  std::vector<std::vector<LayerProfile>> profiles(context.profile ? count : 0);
  context.team.for_each(count, [&](size_t index, size_t member) {
    Team alone;
    work(index, {alone, arenas[member], context.profile ? &profiles[index] : nullptr});
  });
  for (std::vector<LayerProfile>& profile : profiles)
    std::ranges::move(profile, std::back_inserter(*context.profile));
}

}  // namespace kerf

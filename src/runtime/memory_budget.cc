#include "runtime/memory_budget.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "base/memory.h"
#include "base/text.h"

namespace kerf {
namespace {

constexpr size_t kMebibyte = size_t{1} << 20;

/// For what no estimate sees: stacks, the heap's gaps, and the unused ends of huge pages.
constexpr size_t kSafetyBytes = 2 * kMebibyte;

/// Packing leaves buffers on the heap, which would keep them.
void tidy_after(const HeldWeight& weight) {
  if (!weight.came_from_cache() && weight.loading_bytes() > kMebibyte / 4) return_free_memory();
}

}  // namespace

size_t MemoryBudget::smallest_for(const MemoryNeed& need, const FixedMemory& fixed) {
  return round_up(checked_add(need.working_bytes(), fixed.bytes() + kSafetyBytes), kMebibyte);
}

void MemoryBudget::require_room(const MemoryNeed& need) const {
  if (has_room(need)) return;
  const std::string culprit =
      need.culprit().empty() ? "" : fmt::format("; the largest part is {}", need.culprit());
  fail(ErrorCode::OutOfMemory,
       "the memory budget of {} is too small: the smallest that {} do is {} MiB{}; raise the "
       "budget, or use smaller inputs",
       format_size(bytes_), need.is_complete() ? "would" : "might", smallest_for(need) / kMebibyte,
       culprit);
}

void MemoryBudget::admit(const Plan& plan, size_t live_bytes, Arena& arena) {
  const size_t besides_arena =
      fixed_.bytes() + kSafetyBytes + live_bytes + plan.export_bytes + plan.window_bytes;
  if (checked_add(besides_arena, plan.arena_bytes) > bytes_) {
    MemoryNeed need;
    need.add(plan, live_bytes);
    need.stop();
    require_room(need);
  }
  if (besides_arena + arena.used_bytes() > bytes_) arena.release();

  // A caller often keeps one run's results during the next.
  const size_t working =
      besides_arena + std::max(arena.used_bytes(), plan.arena_bytes) + plan.export_bytes;
  most_working_bytes_ = std::max(most_working_bytes_, working);
  if (staying_bytes_ + working > bytes_) drop_all();

  // The smallest first, since they cost the most per byte to load.
  for (const std::shared_ptr<HeldWeight>& weight : plan.held) {
    if (weight->is_loaded()) continue;
    if (weight->bytes() > 0 && !make_room_to_stay(weight->bytes())) break;
    weight->data();
    tidy_after(*weight);
    if (staying_.insert(weight).second) staying_bytes_ += weight->bytes();
  }
}

bool MemoryBudget::make_room_to_stay(size_t bytes) {
  const size_t wanted = most_working_bytes_ + staying_bytes_ + bytes;
  if (wanted <= bytes_) return true;
  // An earlier stage or segment has had the first choice. The margin keeps two from trading places.
  const auto largest = std::ranges::max_element(staying_, {}, &HeldWeight::bytes);
  if (largest == staying_.end() || (*largest)->bytes() < std::max(2 * bytes, wanted - bytes_))
    return false;
  staying_bytes_ -= (*largest)->bytes();
  (*largest)->unload();
  staying_.erase(largest);
  return_free_memory();
  return true;
}

void MemoryBudget::drop_all() {
  if (staying_bytes_ == 0) return;
  for (const std::shared_ptr<HeldWeight>& weight : staying_) weight->unload();
  staying_.clear();
  staying_bytes_ = 0;
  return_free_memory();
}

Kernel MemoryBudget::streaming(Kernel kernel, HeldWeights weights, HeldWeights next) const {
  return [this, kernel = std::move(kernel), weights = std::move(weights),
          next = std::move(next)](const Buffers& buffers) {
    const auto drop = [&](const void*) {
      for (const std::shared_ptr<HeldWeight>& weight : weights) {
        if (staying_.contains(weight)) continue;
        weight->unload();
        tidy_after(*weight);
      }
    };
    const std::unique_ptr<const void, decltype(drop)> dropper(this, drop);
    // One after the other, since the window has room for only one to be packed.
    for (const std::shared_ptr<HeldWeight>& weight : weights) weight->load(buffers.team());
    for (const std::shared_ptr<HeldWeight>& weight : next) weight->read_ahead();
    kernel(buffers);
  };
}

}  // namespace kerf

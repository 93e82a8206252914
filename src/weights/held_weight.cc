#include "weights/held_weight.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "base/bytes.h"
#include "base/mapped_file.h"
#include "base/memory.h"
#include "base/stop.h"
#include "base/trace.h"
#include "tensor/convert.h"
#include "tensor/shape.h"

namespace kerf {
namespace {

size_t value_bytes(const Weight& weight) { return byte_count(weight.type(), weight.shape()); }

/// The memory that the weight's elements take when they are asked for, beyond resident_bytes().
size_t reading_bytes(const Weight& weight, bool aligns) {
  if (weight.holds_values()) return 0;
  const size_t bytes = value_bytes(weight);
  if (const Bytes* elements = weight.raw_elements()) {
    const size_t copy = aligns && !is_aligned(weight.type(), elements->data()) ? bytes : 0;
    if (!elements->file()) return copy;
    if (Weight::is_copied_from_file(*elements)) return bytes;
    return std::min(bytes + 2 * kMappingGranule, elements->file()->view().size()) + copy;
  }
  if (!weight.recipe()) return 2 * bytes + 2 * kMappingGranule;  // It is decoded from its file.
  size_t total = bytes;
  for (const WeightPtr& source : weight.recipe()->sources) total += reading_bytes(*source, true);
  return total;
}

bool is_read_in_place(const Weight& weight, bool aligns) {
  const Bytes* elements = weight.raw_elements();
  return elements && (!aligns || is_aligned(weight.type(), elements->data()));
}

}  // namespace

size_t resident_bytes(const Weight& weight) {
  if (const Bytes* elements = weight.raw_elements()) return elements->file() ? 0 : elements->size();
  if (!weight.recipe()) return weight.holds_values() ? value_bytes(weight) : 0;
  size_t total = 0;
  for (const WeightPtr& source : weight.recipe()->sources) total += resident_bytes(*source);
  return total;
}

HeldWeight::HeldWeight(WeightPtr source, Layout layout, bool aligns,
                       std::shared_ptr<const WeightCache> cache)
    : source_(std::move(source)), layout_(std::move(layout)), aligns_(aligns) {
  const size_t reading = reading_bytes(*source_, aligns && !layout_.pack);
  if (layout_.pack) {
    cache_ = std::move(cache);
    bytes_ = layout_.bytes;
    loading_bytes_ = reading;
  } else {
    bytes_ =
        is_read_in_place(*source_, aligns) ? reading : std::min(reading, value_bytes(*source_));
    loading_bytes_ = reading - bytes_;
  }
}

const void* HeldWeight::data() {
  if (const void* data = data_.load(std::memory_order_acquire)) return data;
  Team alone;
  return load(alone);
}

const void* HeldWeight::load(Team& team, std::shared_ptr<std::byte> room) {
  const std::scoped_lock lock(mutex_);
  if (is_loaded()) return data_;
  if (layout_.pack) {
    storage_ = pack(team, std::move(room));
  } else {
    const auto values =
        std::make_shared<const Tensor>(aligns_ ? source_->values() : source_->unaligned_values());
    storage_ = {values, values->data()};
    if (!is_read_in_place(*source_, aligns_)) source_->release_pages();
  }
  data_.store(storage_.get(), std::memory_order_release);
  return storage_.get();
}

std::shared_ptr<const void> HeldWeight::pack(Team& team, std::shared_ptr<std::byte> room) {
  if (cache_) {
    if (!cache_entry_) cache_entry_ = cache_->entry_for(*source_, layout_);
    std::shared_ptr<const void> mapped = cache_entry_->map(team);
    came_from_cache_ = mapped != nullptr;
    if (mapped) return mapped;
  }
  if (!room) room = allocate_pages(layout_.bytes);
  layout_.pack(source_->unaligned_values(), room.get());
  source_->release_pages();
  if (cache_entry_) cache_entry_->store(room.get());
  return room;
}

void HeldWeight::read_ahead() {
  const std::scoped_lock lock(mutex_);
  if (cache_entry_ && !is_loaded()) cache_entry_->read_ahead();
}

void HeldWeight::unload() {
  if (!is_loaded()) return;
  data_ = nullptr;
  storage_ = nullptr;
  if (!layout_.pack) source_->release_pages();
}

void HeldWeight::load_all(std::span<const std::shared_ptr<HeldWeight>> weights, Team& team) {
  struct Load {
    HeldWeight* weight;
    std::optional<size_t> offset = {};
  };
  std::vector<Load> loads;
  for (const std::shared_ptr<HeldWeight>& weight : weights) {
    if (!weight->is_loaded()) loads.push_back({weight.get()});
  }
  if (loads.empty()) return;
  const TraceSpan span("load weights");
  // The largest first: threads then finish together, and with little of the source still mapped.
  std::ranges::stable_sort(loads, std::greater(),
                           [](const Load& load) { return load.weight->bytes_; });

  // One block for all that are packed has huge pages, which are far cheaper to touch first.
  size_t total = 0;
  for (Load& load : loads) {
    if (!load.weight->layout_.pack || load.weight->cache_) continue;
    load.offset = total;
    total = checked_add(total, round_up(load.weight->bytes_, kAlignment));
  }
  const std::shared_ptr<std::byte> block = allocate_pages(total);
  std::atomic<size_t> next = 0;
  team.for_each(std::min(loads.size(), team.size()), [&](size_t, size_t) {
    Team alone;
    for (size_t index = next++; index < loads.size(); index = next++) {
      Stop::check();
      const auto [weight, offset] = loads[index];
      weight->load(alone,
                   offset ? std::shared_ptr<std::byte>(block, block.get() + *offset) : nullptr);
    }
  });
}

}  // namespace kerf

#include "weights/weight_store.h"

#include <map>
#include <utility>

#include "base/mutex.h"
#include "weights/held_weight.h"

namespace kerf {

const void* WeightHandle::address() const { return held_ ? held_->data() : nullptr; }

struct WeightStore::Table {
  Mutex mutex;
  /// By the weight's identity and the layout's name.
  std::map<std::pair<std::string, std::string>, std::weak_ptr<HeldWeight>> entries;
  size_t entries_after_sweep = 0;
};

WeightStore::WeightStore(std::shared_ptr<const WeightCache> cache)
    : table_(std::make_shared<Table>()), cache_(std::move(cache)) {}

WeightStore WeightStore::shared() {
  static const WeightStore store;
  return store;
}

WeightHandle WeightStore::packed(const WeightPtr& weight, const Layout& layout) {
  return claim(weight, layout, true);
}

WeightHandle WeightStore::plain(const WeightPtr& weight) {
  return claim(weight, {.name = "plain", .pack = nullptr}, true);
}

WeightHandle WeightStore::unaligned(const WeightPtr& weight) {
  return claim(weight, {.name = "unaligned", .pack = nullptr}, false);
}

void WeightStore::unload_all() {
  const std::scoped_lock lock(table_->mutex);
  for (const auto& [key, entry] : table_->entries) {
    if (const std::shared_ptr<HeldWeight> held = entry.lock()) held->unload();
  }
}

std::vector<std::shared_ptr<HeldWeight>> WeightStore::take_claims() {
  return std::exchange(claims_, {});
}

WeightHandle WeightStore::claim(const WeightPtr& weight, const Layout& layout, bool aligns) {
  const std::scoped_lock lock(table_->mutex);
  auto& entries = table_->entries;
  std::weak_ptr<HeldWeight>& entry = entries[{weight->identity(), layout.name}];
  std::shared_ptr<HeldWeight> held = entry.lock();
  if (!held) entry = held = std::make_shared<HeldWeight>(weight, layout, aligns, cache_);
  if (entries.size() > 2 * table_->entries_after_sweep) {
    std::erase_if(entries, [](const auto& other) { return other.second.expired(); });
    table_->entries_after_sweep = entries.size();
  }
  claims_.push_back(held);
  return WeightHandle(std::move(held));
}

}  // namespace kerf

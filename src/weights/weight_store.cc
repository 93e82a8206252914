#include "weights/weight_store.h"

#include "base/memory.h"

namespace kerf {

std::shared_ptr<WeightStore> WeightStore::shared() {
  static const auto store = std::make_shared<WeightStore>();
  return store;
}

WeightHandle WeightStore::packed(const WeightPtr& weight, const Layout& layout) {
  return find_or_make(*weight, layout.name, [&] {
    const std::shared_ptr<std::byte> storage = allocate_pages(layout.bytes);
    layout.pack(weight->unaligned_values(), storage.get());
    weight->release_pages();
    return Tensor::borrow(ElementType::UInt8, {static_cast<int64_t>(layout.bytes)}, storage.get(),
                          storage);
  });
}

WeightHandle WeightStore::plain(const WeightPtr& weight) {
  return find_or_make(*weight, "plain", [&] {
    Tensor values = weight->values();
    weight->release_pages();
    return values;
  });
}

WeightHandle WeightStore::unaligned(const WeightPtr& weight) {
  return find_or_make(*weight, "unaligned", [&] { return weight->unaligned_values(); });
}

WeightHandle WeightStore::find_or_make(const Weight& weight, const std::string& layout,
                                       const std::function<Tensor()>& make) {
  const std::pair key(weight.identity(), layout);
  {
    const std::scoped_lock lock(mutex_);
    if (auto entry = entries_[key].lock()) return WeightHandle(std::move(entry));
  }
  // Packing is slow, so it is done outside the lock; if two threads race, one result is dropped.
  auto made = std::make_shared<const Tensor>(make());
  const std::scoped_lock lock(mutex_);
  if (auto entry = entries_[key].lock()) return WeightHandle(std::move(entry));
  entries_[key] = made;
  if (entries_.size() > 2 * entries_after_sweep_) {
    std::erase_if(entries_, [](const auto& entry) { return entry.second.expired(); });
    entries_after_sweep_ = entries_.size();
  }
  return WeightHandle(std::move(made));
}

}  // namespace kerf

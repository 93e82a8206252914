#pragma once

#include <algorithm>
#include <list>
#include <memory>
#include <utility>

#include "base/mutex.h"

namespace kerf {

/// Keeps the few most recently used results of a costly function. Thread-safe.
template <typename Key, typename Value>
class RecentCache {
 public:
  explicit RecentCache(size_t capacity) : capacity_(capacity) {}

  /// The value for `key`; `make` returns a shared pointer to it if it is not at hand.
  template <typename Make>
  std::shared_ptr<const Value> get(const Key& key, const Make& make) {
    const std::scoped_lock lock(mutex_);
    const auto found = std::ranges::find(entries_, key, &Entry::first);
    if (found != entries_.end()) {
      entries_.splice(entries_.begin(), entries_, found);
    } else {
      entries_.emplace_front(key, make());
      if (entries_.size() > capacity_) entries_.pop_back();
    }
    return entries_.front().second;
  }

 private:
  using Entry = std::pair<Key, std::shared_ptr<const Value>>;

  size_t capacity_;
  Mutex mutex_;
  std::list<Entry> entries_;
};

}  // namespace kerf

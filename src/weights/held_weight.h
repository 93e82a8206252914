#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <span>

#include "base/mutex.h"
#include "base/thread_pool.h"
#include "weights/weight_cache.h"
#include "weights/weight_store.h"

namespace kerf {

/// One weight in one layout, which is loaded when it is first wanted. Thread-safe but for unload().
class HeldWeight {
 public:
  /// A layout that does not pack stands for the elements as they are, copied only if it `aligns`.
  HeldWeight(WeightPtr source, Layout layout, bool aligns,
             std::shared_ptr<const WeightCache> cache);

  /// The memory that it takes while it is loaded.
  size_t bytes() const { return bytes_; }
  /// The most memory besides that which loading it takes.
  size_t loading_bytes() const { return loading_bytes_; }

  bool is_loaded() const { return data_.load(std::memory_order_acquire) != nullptr; }
  /// Whether it was last loaded by mapping its file in the cache, which packs and copies nothing.
  bool came_from_cache() const { return came_from_cache_; }

  /// Loads it if need be.
  const void* data();

  /// The same, with the help of a team. A weight that is packed goes into `room`, unless that is
  /// null.
  const void* load(Team& team, std::shared_ptr<std::byte> room = nullptr);

  /// Hints that it will be loaded soon.
  void read_ahead();

  /// Frees its memory. Nothing may be reading it.
  void unload();

  /// Loads those that are not loaded yet, on all the team's threads.
  static void load_all(std::span<const std::shared_ptr<HeldWeight>> weights, Team& team);

 private:
  std::shared_ptr<const void> pack(Team& team, std::shared_ptr<std::byte> room);

  WeightPtr source_;
  Layout layout_;
  bool aligns_;
  std::shared_ptr<const WeightCache> cache_;
  size_t bytes_ = 0;
  size_t loading_bytes_ = 0;

  Mutex mutex_;
  std::optional<WeightCache::Entry> cache_entry_;
  bool came_from_cache_ = false;
  std::shared_ptr<const void> storage_;
  std::atomic<const void*> data_ = nullptr;
};

using HeldWeights = std::vector<std::shared_ptr<HeldWeight>>;

/// The memory that a weight takes whether or not it is loaded: that of the elements which lie in no
/// file, its own or its sources'.
size_t resident_bytes(const Weight& weight);

}  // namespace kerf

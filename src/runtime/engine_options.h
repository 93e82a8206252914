#pragma once

#include <memory>
#include <vector>

#include "kerf/precision.h"
#include "runtime/fixed_memory.h"
#include "runtime/provider.h"
#include "weights/weight_store.h"

namespace kerf {

class MemoryBudget;

struct EngineOptions {
  /// In order of preference, the CPU's last.
  std::vector<ProviderPtr> providers;
  bool simplifies = true;
  size_t threads = 1;
  /// Whether independent steps run at the same time.
  bool overlaps_branches = false;
  Precision precision = Precision::Float32;
  WeightStore weights = WeightStore::shared();
  FixedMemory fixed_memory = {};
  /// Null for none. With one, runs take turns, and `weights` is shared with no other session.
  std::shared_ptr<MemoryBudget> budget = nullptr;
};

}  // namespace kerf

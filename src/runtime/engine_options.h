#pragma once

#include <vector>

#include "runtime/provider.h"
#include "weights/weight_store.h"

namespace kerf {

struct EngineOptions {
  /// In order of preference.
  std::vector<ProviderPtr> providers;
  bool simplifies = true;
  size_t threads = 1;
  /// Whether independent steps run at the same time.
  bool overlaps_branches = false;
  std::shared_ptr<WeightStore> weights = WeightStore::shared();
};

}  // namespace kerf

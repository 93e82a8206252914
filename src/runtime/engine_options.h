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
  std::shared_ptr<WeightStore> weights = WeightStore::shared();
};

}  // namespace kerf

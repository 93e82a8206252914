#pragma once

#include <optional>

#include "graph/weight.h"
#include "kerf/diff.h"

namespace kerf::matching {

/// Absent if their elements do not correspond. Both are read a block at a time.
std::optional<WeightDistance> distance_between(const Weight& a, const Weight& b);

}  // namespace kerf::matching

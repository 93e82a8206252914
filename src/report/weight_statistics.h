#pragma once

#include "graph/weight.h"
#include "kerf/reports.h"

namespace kerf {

/// Reads the weight once, a block at a time, and leaves none of its file in memory.
WeightStatistics weight_statistics(const Weight& weight);

}  // namespace kerf

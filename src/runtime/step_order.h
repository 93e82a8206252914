#pragma once

#include <span>
#include <vector>

#include "runtime/schedule.h"

namespace kerf {

/// An order of the steps, as their indices, in which little is alive at once.
///
/// `bytes` has each slot's size, and 0 for those that no order could free. The steps keep their
/// order unless another has a clearly lower peak by those sizes. Takes n log n time.
std::vector<size_t> order_for_low_peak(std::span<const Step> steps, std::span<const double> bytes);

}  // namespace kerf

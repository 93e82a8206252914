#pragma once

#include "base/function_ref.h"
#include "graph/weight.h"

namespace kerf {

/// Calls `visit` with corresponding blocks of two weights of one size, and returns whether it has
/// returned true for all. Elements that two sparse weights both omit are left out, since they may
/// be too many to visit.
bool all_blocks(const Weight& a, const Weight& b,
                FunctionRef<bool(const Tensor&, const Tensor&)> visit);

/// The elements that differ in two blocks of one type. Bits are compared, since a double does not
/// hold every int64.
size_t count_changed(const Tensor& a, const Tensor& b);

}  // namespace kerf

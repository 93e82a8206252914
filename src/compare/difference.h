#pragma once

#include "kerf/tensor.h"

namespace kerf {

/// The largest difference, as a fraction of the largest finite magnitude in `expected`.
///
/// It is infinite if the types or shapes differ, or if a NaN or an infinity is on one side only.
double relative_difference(const Tensor& expected, const Tensor& actual);

/// The relative difference up to which two results of this type agree.
double default_tolerance(ElementType type);

}  // namespace kerf

#pragma once

#include <optional>
#include <string>

#include "kerf/compare_options.h"
#include "kerf/tensor.h"

namespace kerf {

/// Floats of different precision can be compared. Other types, shapes, NaNs and infinities must
/// match, or the result has a fault. Without a tolerance, that of the coarser type holds.
TensorComparison compare_tensors(std::string name, const Tensor& expected, const Tensor& actual,
                                 std::optional<double> tolerance = {});

/// The largest difference, as a fraction of the largest finite magnitude in `expected`. It is
/// infinite where compare_tensors() finds a fault.
double relative_difference(const Tensor& expected, const Tensor& actual);

/// The relative difference up to which two results of this type agree.
double default_tolerance(ElementType type);

/// Throws if the user's tolerance is negative or no number.
void check_tolerance(std::optional<double> tolerance);

}  // namespace kerf

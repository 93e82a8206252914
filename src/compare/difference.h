#pragma once

#include <optional>
#include <string>

#include "kerf/tensor.h"

namespace kerf {

/// The largest difference, as a fraction of the largest finite magnitude in `expected`.
///
/// It is infinite if the shapes differ, if the types differ in more than their precision, or if a
/// NaN or an infinity is on one side only.
double relative_difference(const Tensor& expected, const Tensor& actual);

/// Why the relative difference is infinite, as words that follow the name of `actual`.
std::string explain_incomparable(const Tensor& expected, const Tensor& actual);

/// The relative difference up to which two results of this type agree.
double default_tolerance(ElementType type);

/// Throws if the user's tolerance is negative or no number.
void check_tolerance(std::optional<double> tolerance);

}  // namespace kerf

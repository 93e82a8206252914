#pragma once

#include <span>

#include "graph/dim.h"

namespace kerf {

/// Whether it is one symbol or one unknown size, and no more.
bool is_variable(const Dim& dim);

/// The symbols and unknown sizes that these rest on, each once.
Dims variables_of(const Dims& dims);

/// `dim` with each of the `variables` replaced by its value. Throws if sizes that it broadcasts
/// then do not fit, or if it divides by 0.
Dim substitute(const Dim& dim, std::span<const Dim> variables, std::span<const Dim> values);

}  // namespace kerf

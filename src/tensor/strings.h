#pragma once

#include "kerf/tensor.h"
#include "tensor/narrow_floats.h"

namespace kerf {

/// Each number in the fewest digits that read back as it, or as "NaN", "INF" or "-INF".
Tensor format_numbers(const Tensor& numbers);

/// Reads decimal numbers, and converts them as Cast does. Throws on a string that is no number.
Tensor parse_numbers(const Tensor& strings, ElementType type, Narrowing narrowing = {});

}  // namespace kerf

#pragma once

#include <string_view>

#include "kerf/export.h"

namespace kerf {

/// What the processor multiplies in a float32 model's matrix products and convolutions.
enum class Precision {
  Float32,
  /// Both factors are rounded to bfloat16, and the sums stay float32.
  BFloat16,
};

/// Reads "fp32" or "bf16".
KERF_API Precision parse_precision(std::string_view name);

}  // namespace kerf

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>

namespace kerf::quantizer {

/// No real activation or weight is larger. What is, such as a mask of -3e38, stands for infinity.
inline constexpr float kLargestCoded = 1e8F;

/// What an activation has been in the samples, and 0, which padding needs to be exact.
struct Range {
  float low = 0;
  float high = 0;
  bool is_finite = true;

  /// Why the tensor cannot have codes, or null.
  const char* fault() const;
};

/// By tensor.
using Ranges = std::unordered_map<std::string, Range>;

/// The 256 numbers that an activation's uint8 codes stand for.
struct Grid {
  /// Nothing if the range has a fault.
  static std::optional<Grid> over(const Range& range);

  /// Whether a clamp to these bounds leaves every number's code as it is.
  bool lies_within(float low, float high) const;

  float scale = 1;
  uint8_t zero_point = 0;
};

}  // namespace kerf::quantizer

#include "transform/quantize/grid.h"

#include <algorithm>
#include <cmath>

namespace kerf::quantizer {
namespace {

/// Its scale times that of any weights is still a normal float.
constexpr float kNarrowestRange = 1e-12F;

}  // namespace

const char* Range::fault() const {
  if (!is_finite) return "has NaN or infinity";
  if (std::max(-low, high) > kLargestCoded) return "has huge numbers, as a mask does";
  return high - low < kNarrowestRange ? "is always 0" : nullptr;
}

std::optional<Grid> Grid::over(const Range& range) {
  if (range.fault()) return {};
  const float scale = (range.high - range.low) / UINT8_MAX;
  return Grid{scale, static_cast<uint8_t>(std::nearbyint(-range.low / scale))};
}

bool Grid::lies_within(float low, float high) const {
  return std::nearbyint(low / scale) + zero_point <= 0 &&
         std::nearbyint(high / scale) + zero_point >= UINT8_MAX;
}

}  // namespace kerf::quantizer

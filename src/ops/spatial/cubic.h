#pragma once

#include <cmath>

namespace kerf::ops {

/// What GridSample uses, and Resize by default.
inline constexpr float kUsualCubicCoefficient = -0.75F;

/// The weight of a pixel in Keys's cubic convolution with the coefficient `a`.
inline double cubic_weight(double distance, double a = kUsualCubicCoefficient) {
  const double x = std::fabs(distance);
  if (x <= 1) return ((a + 2) * x - (a + 3)) * x * x + 1;
  return x < 2 ? a * (((x - 5) * x + 8) * x - 4) : 0;
}

}  // namespace kerf::ops

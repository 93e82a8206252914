#pragma once

#include <cstddef>

namespace kerf::kernels {

struct Moments {
  float mean;
  /// 1 / sqrt(variance + epsilon).
  float inverse_deviation;
};

/// out = (in - mean) * inverse_deviation * scale + bias, over one row. `scale` and `bias` may be
/// null, and `out` may be `in`. Unless it `centres`, the mean counts as 0.
Moments normalize(const float* in, const float* scale, const float* bias, float epsilon, float* out,
                  size_t count, bool centres = true);

}  // namespace kerf::kernels

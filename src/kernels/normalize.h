#pragma once

#include <cstddef>

namespace kerf::kernels {

/// The softmax of one row, or its logarithm. `out` may be `in`.
void softmax(const float* in, float* out, size_t count, bool logarithm = false);

struct Moments {
  float mean;
  /// 1 / sqrt(variance + epsilon).
  float inverse_deviation;
};

/// out = (in - mean) * inverse_deviation * scale + bias, over one row. `scale` and `bias` may be
/// null, and `out` may be `in`.
Moments normalize(const float* in, const float* scale, const float* bias, float epsilon, float* out,
                  size_t count);

}  // namespace kerf::kernels

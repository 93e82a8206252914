#pragma once

#include <cstddef>

namespace kerf::kernels {

/// out = (in - mean) * inverse_deviation * scale + bias, for each of some dense rows. The inverse
/// deviation is 1 / sqrt(variance + epsilon).
template <typename T>
struct Normalization {
  size_t rows;
  size_t columns;
  /// One for each column. The bias may be null.
  const T* scale;
  const T* bias;
  float epsilon;
  /// If not, the mean counts as 0.
  bool centres = true;
  /// Each takes one number for each row, unless it is null.
  float* means = nullptr;
  float* inverse_deviations = nullptr;
};

/// `out` may be `in`.
void normalize(const Normalization<float>& task, const float* in, float* out);

}  // namespace kerf::kernels

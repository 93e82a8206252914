#pragma once

#include <cstddef>

namespace kerf::kernels {

/// A matrix that is read where it lies, for products too small to repay packing it.
struct StridedRows {
  const float* data;
  size_t stride;
  size_t rows;
  size_t columns;
};

/// out[r] = the sum over c of matrix[r][c] * vector[c].
void multiply_by_column(const StridedRows& matrix, const float* vector, float* out);

/// out[c] = the sum over r of vector[r] * matrix[r][c].
void multiply_row_by(const float* vector, const StridedRows& matrix, float* out);

}  // namespace kerf::kernels

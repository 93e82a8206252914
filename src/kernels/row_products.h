#pragma once

#include "kernels/rows.h"

/// Products that are too small to repay packing their matrix.
namespace kerf::kernels {

/// out[r] = the sum over c of matrix[r][c] * vector[c].
void multiply_by_column(const Rows& matrix, const float* vector, float* out);

/// out[c] = the sum over r of vector[r] * matrix[r][c].
void multiply_row_by(const float* vector, const Rows& matrix, float* out);

}  // namespace kerf::kernels

#pragma once

#include <cstdint>
#include <type_traits>

#include "kernels/packing.h"

namespace kerf::ops {

/// The product for the types that have no vector kernel. Integers wrap around.
template <typename T>
void multiply_plainly(const T* left, size_t rows, bool left_is_transposed, const T* right,
                      const kernels::MatrixView& matrix, T* out) {
  using Sum = std::conditional_t<std::is_integral_v<T>, uint64_t, T>;
  for (size_t row = 0; row < rows; ++row) {
    for (size_t column = 0; column < matrix.columns; ++column) {
      Sum sum = 0;
      for (size_t k = 0; k < matrix.run; ++k) {
        sum += static_cast<Sum>(left[left_is_transposed ? k * rows + row : row * matrix.run + k]) *
               static_cast<Sum>(right[k * matrix.run_stride + column * matrix.column_stride]);
      }
      *out++ = static_cast<T>(sum);
    }
  }
}

}  // namespace kerf::ops

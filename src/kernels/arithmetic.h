#pragma once

#include <cstddef>

namespace kerf::kernels {

enum class Arithmetic {
  Add,
  Subtract,
  Multiply,
  Divide,
  Minimum,  ///< NaN if either is.
  Maximum,
  Rectify,  ///< a * b where a is negative, and else a.
};

/// A run of floats, or one float that stands for a whole run. For a tile, one of those per row.
struct Operand {
  const float* data;
  bool repeats = false;
  /// 0 if all rows are the same.
  size_t row_stride = 0;
};

/// Rows of floats that are to be written, in order.
struct Tile {
  float* data;
  size_t row_stride;
  size_t rows;
  size_t columns;

  Operand operand() const { return {.data = data, .row_stride = row_stride}; }
};

/// out = a op b, for `count` floats. `out` may be either operand, unless that one repeats.
void combine(Arithmetic operation, Operand a, Operand b, float* out, size_t count);
void combine(Arithmetic operation, const Operand& a, const Operand& b, const Tile& out);

/// out = in * scale + shift, for `count` floats. `out` may be `in`.
void scale_and_shift(const float* in, Operand scale, Operand shift, float* out, size_t count);
void multiply_add(const Operand& a, const Operand& b, const Operand& c, const Tile& out);

void copy(const Operand& in, const Tile& out);

}  // namespace kerf::kernels

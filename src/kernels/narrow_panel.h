#pragma once

#include <cstddef>

#include "kerf/element_type.h"

/// Panels of a packed matrix whose weights stay narrower than the float32 that they are multiplied
/// in.
namespace kerf::kernels {

struct PanelFormat {
  /// Float32, Float16 or BFloat16, or for codes UInt2, UInt4 or UInt8.
  ElementType type = ElementType::Float32;
  /// The codes of a column that share a scale and a zero point: a power of two from 16 on.
  size_t block = 0;
};

/// The functions below take those that are not of Float32.
struct Panel {
  PanelFormat format;
  /// Codes lie in words of 32 bits, which hold neighbours in a column from the lowest bits up. So a
  /// line of words stands for several lines of the matrix.
  const void* lines;
  /// For codes, a line for each block. Without `zeros`, the middle code stands for 0.
  const float* scales;
  const float* zeros;
  /// Of each line, in whole vectors.
  size_t width;
};

/// Writes `count` lines of floats, from the line `first` on.
void widen_lines(const Panel& panel, size_t first, size_t count, float* lines);

/// Multiplies one row with a panel of the full width, which is widened in registers. For codes, the
/// depth is whole blocks. `bias` may be null.
void multiply_row(const Panel& panel, const float* row, size_t depth, const float* bias,
                  float* out);

}  // namespace kerf::kernels

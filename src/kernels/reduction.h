#pragma once

#include <cstddef>
#include <cstdint>

namespace kerf::kernels {

/// Rows of floats that are read. There is at least one.
struct Rows {
  const float* data;
  size_t stride;
  size_t count;
  size_t columns;
};

/// Gives each column's mean, and its sum of squared deviations from that.
void measure_columns(const Rows& rows, float* means, float* deviations);

/// Which element is looked for. NaN beats every number, as in NumPy.
struct Extreme {
  bool is_largest = true;
  /// Whether the last of equals wins.
  bool is_last = false;
};

/// The largest or the smallest of `count` floats, of which there is at least one.
float extreme_value(bool is_largest, const float* in, size_t count);

/// Gives the row in which each column has its extreme. There must be fewer than 2^31 rows.
void find_extreme_rows(Extreme extreme, const Rows& rows, int64_t* out);

}  // namespace kerf::kernels

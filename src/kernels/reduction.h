#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/rows.h"

/// Each of these takes at least one row.
namespace kerf::kernels {

/// The extremes are NaN if any element is.
enum class Folding { Sum, SumOfSquares, Minimum, Maximum };

/// Folds each row into one float, and multiplies that by `scale`. The rows are not empty.
void fold_rows(Folding folding, const Rows& rows, float scale, float* out);

/// Sums each column, and multiplies the sums by `scale`.
void sum_columns(const Rows& rows, float scale, float* out);

/// Gives each column's mean, and its sum of squared deviations from that.
void measure_columns(const Rows& rows, float* means, float* deviations);

/// Which element is looked for. NaN beats every number, as in NumPy.
struct Extreme {
  bool is_largest = true;
  /// Whether the last of equals wins.
  bool is_last = false;
};

/// Gives the first column in which each row has its extreme.
void find_extreme_columns(bool is_largest, const Rows& rows, int64_t* out);

/// Gives the row in which each column has its extreme. There must be fewer than 2^31 rows.
void find_extreme_rows(Extreme extreme, const Rows& rows, int64_t* out);

}  // namespace kerf::kernels

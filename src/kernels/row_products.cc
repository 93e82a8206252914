#include "kernels/row_products.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/row_products.cc"
#include <hwy/foreach_target.h>

#include "kernels/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kerf::kernels::HWY_NAMESPACE {

/// Enough independent sums to hide the latency of a multiply-add while memory keeps up.
constexpr size_t kSums = 4;

template <size_t kRows>
HWY_INLINE void dot_rows(const Rows& matrix, size_t first, const float* vector, float* out) {
  const float* const rows = matrix.data + first * matrix.stride;
  Vector sums[kRows];
  KERF_UNROLL
  for (size_t r = 0; r < kRows; ++r) sums[r] = splat(0);
  for_vectors(matrix.columns, [&](size_t i, size_t lanes) KERF_LAMBDA {
    const Vector factors = load(vector + i, lanes);
    KERF_UNROLL
    for (size_t r = 0; r < kRows; ++r)
      sums[r] = hn::MulAdd(load(rows + r * matrix.stride + i, lanes), factors, sums[r]);
  });
  KERF_UNROLL
  for (size_t r = 0; r < kRows; ++r) out[first + r] = sum_of_lanes(sums[r]);
}

void multiply_by_column_vectors(const Rows& matrix, const float* vector, float* out) {
  size_t row = 0;
  for (; row + kSums <= matrix.count; row += kSums) dot_rows<kSums>(matrix, row, vector, out);
  for (; row < matrix.count; ++row) dot_rows<1>(matrix, row, vector, out);
}

/// Covers `kVectors` vectors of `lanes` columns each.
template <size_t kVectors>
HWY_INLINE void sum_weighted_rows(const float* weights, const Rows& matrix, size_t first,
                                  size_t lanes, float* out) {
  Vector sums[kVectors];
  KERF_UNROLL
  for (size_t v = 0; v < kVectors; ++v) sums[v] = splat(0);
  for (size_t r = 0; r < matrix.count; ++r) {
    const float* const row = matrix.data + r * matrix.stride + first;
    KERF_UNROLL
    for (size_t v = 0; v < kVectors; ++v)
      sums[v] = hn::MulAdd(splat(weights[r]), load(row + v * kLanes, lanes), sums[v]);
  }
  KERF_UNROLL
  for (size_t v = 0; v < kVectors; ++v) store(sums[v], out + first + v * kLanes, lanes);
}

void multiply_row_by_vectors(const float* vector, const Rows& matrix, float* out) {
  size_t column = 0;
  for (; column + kSums * kLanes <= matrix.columns; column += kSums * kLanes)
    sum_weighted_rows<kSums>(vector, matrix, column, kLanes, out);
  for (; column + 2 * kLanes <= matrix.columns; column += 2 * kLanes)
    sum_weighted_rows<2>(vector, matrix, column, kLanes, out);
  for (; column < matrix.columns; column += kLanes)
    sum_weighted_rows<1>(vector, matrix, column, std::min(kLanes, matrix.columns - column), out);
}

}  // namespace kerf::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kerf::kernels {

HWY_EXPORT(multiply_by_column_vectors);
HWY_EXPORT(multiply_row_by_vectors);

void multiply_by_column(const Rows& matrix, const float* vector, float* out) {
  HWY_DYNAMIC_DISPATCH(multiply_by_column_vectors)(matrix, vector, out);
}

void multiply_row_by(const float* vector, const Rows& matrix, float* out) {
  HWY_DYNAMIC_DISPATCH(multiply_row_by_vectors)(vector, matrix, out);
}

}  // namespace kerf::kernels
#endif

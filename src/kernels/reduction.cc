#include "kernels/reduction.h"

#include <algorithm>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/reduction.cc"
#include <hwy/foreach_target.h>

#include "kernels/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kerf::kernels::HWY_NAMESPACE {

void sum_column_vectors(const Rows& given, float scale, float* out) {
  const Rows rows = given;  // A copy, which no store can alias.
  std::fill_n(out, rows.columns, 0.0F);
  // Blocks keep rounding errors small. Those of wide rows are short, so that memory is read nearly
  // in order.
  const size_t block_rows = rows.columns <= 4 * kLanes ? 64 : 16;
  for (size_t first = 0; first < rows.count; first += block_rows) {
    const size_t last = std::min(first + block_rows, rows.count);
    for_vectors(rows.columns, [=](size_t i, size_t lanes) KERF_LAMBDA {
      Vector block = splat(0);
      for (size_t row = first; row < last; ++row)
        block = block + load(rows.data + row * rows.stride + i, lanes);
      store(hn::MulAdd(block, splat(scale), load(out + i, lanes)), out + i, lanes);
    });
  }
}

void measure_column_vectors(const Rows& rows, float* means, float* deviations) {
  // Each block is measured around its own mean while it is in the cache, and then merged with those
  // before. Unlike a sum of squares, that loses no digits if the mean is far from zero.
  constexpr size_t kBlockRows = 16;
  std::fill_n(means, rows.columns, 0.0F);
  std::fill_n(deviations, rows.columns, 0.0F);
  for (size_t first = 0; first < rows.count; first += kBlockRows) {
    const size_t count = std::min(kBlockRows, rows.count - first);
    const Vector reciprocal = splat(1 / static_cast<float>(count));
    const Vector share = splat(static_cast<float>(count) / static_cast<float>(first + count));
    const Vector weight = share * splat(static_cast<float>(first));
    for_vectors(rows.columns, [&](size_t column, size_t lanes) KERF_LAMBDA {
      const float* in = rows.data + first * rows.stride + column;
      Vector mean = splat(0);
      for (size_t row = 0; row < count; ++row) mean = mean + load(in + row * rows.stride, lanes);
      mean = mean * reciprocal;
      const Vector before = load(means + column, lanes);
      const Vector shift = mean - before;
      Vector squares = shift * weight * shift;
      for (size_t row = 0; row < count; ++row) {
        const Vector deviation = load(in + row * rows.stride, lanes) - mean;
        squares = hn::MulAdd(deviation, deviation, squares);
      }
      store(hn::MulAdd(shift, share, before), means + column, lanes);
      store(load(deviations + column, lanes) + squares, deviations + column, lanes);
    });
  }
}

/// The largest of `sign` times the floats, or NaN.
HWY_INLINE float largest_of(const float* in, size_t count, float sign) {
  Vector best = splat(in[0] * sign);
  auto has_nan = hn::IsNaN(best);
  for_vectors(count, [&](size_t i, size_t lanes) KERF_LAMBDA {
    const Vector x = first_lanes(load(in + i, lanes), lanes, in[0]) * splat(sign);
    best = hn::Max(best, x);
    has_nan = hn::Or(has_nan, hn::IsNaN(x));
  });
  return hn::AllFalse(Floats(), has_nan) ? hn::GetLane(hn::MaxOfLanes(Floats(), best)) : NAN;
}

template <bool kSquares>
HWY_INLINE float sum_of(const float* in, size_t count) {
  // Short blocks keep rounding errors small, and let the processor work on several at once.
  constexpr size_t kBlock = 32 * kLanes;
  Vector total = splat(0);
  for (size_t start = 0; start < count; start += kBlock) {
    Vector block = splat(0);
    for_vectors(std::min(kBlock, count - start), [&](size_t i, size_t lanes) KERF_LAMBDA {
      const Vector x = load(in + start + i, lanes);
      block = kSquares ? hn::MulAdd(x, x, block) : block + x;
    });
    total = total + block;
  }
  return sum_of_lanes(total);
}

void fold_row_vectors(Folding folding, const Rows& rows, float scale, float* out) {
  const size_t count = rows.columns;
  for (size_t row = 0; row < rows.count; ++row) {
    const float* const in = rows.data + row * rows.stride;
    switch (folding) {
      case Folding::Sum: out[row] = sum_of<false>(in, count) * scale; break;
      case Folding::SumOfSquares: out[row] = sum_of<true>(in, count) * scale; break;
      case Folding::Minimum: out[row] = -largest_of(in, count, -1) * scale; break;
      case Folding::Maximum: out[row] = largest_of(in, count, 1) * scale; break;
    }
  }
}

void find_extreme_column_vectors(bool is_largest, const Rows& rows, int64_t* out) {
  const float sign = is_largest ? 1 : -1;
  for (size_t row = 0; row < rows.count; ++row) {
    const float* const in = rows.data + row * rows.stride;
    const Vector best = splat(largest_of(in, rows.columns, sign) * sign);
    // All of the row is searched, since a branch at the place of the extreme could not be
    // predicted.
    size_t found = rows.columns;
    for_vectors(rows.columns, [&](size_t i, size_t lanes) KERF_LAMBDA {
      const Vector x = load(in + i, lanes);
      const auto is_best = hn::And(hn::Or(x == best, hn::IsNaN(x)), hn::FirstN(Floats(), lanes));
      const intptr_t lane = hn::FindFirstTrue(Floats(), is_best);
      found = std::min(found, lane < 0 ? found : i + static_cast<size_t>(lane));
    });
    out[row] = static_cast<int64_t>(found);
  }
}

void find_extreme_row_vectors(Extreme extreme, const Rows& rows, int64_t* out) {
  // A few cache lines of each row at a time, since the rows may lie a page or more apart.
  constexpr size_t kBlockColumns = 256;
  const hn::RebindToSigned<Floats> integers;
  const Vector sign = splat(extreme.is_largest ? 1 : -1);
  HWY_ALIGN float best[kBlockColumns];
  HWY_ALIGN int32_t found[kBlockColumns];
  for (size_t first = 0; first < rows.columns; first += kBlockColumns) {
    const size_t columns = std::min(kBlockColumns, rows.columns - first);
    // Searching backwards makes the last of equals the first.
    const auto row_at = [&](size_t i) { return extreme.is_last ? rows.count - 1 - i : i; };
    std::fill_n(best, kBlockColumns, -INFINITY);
    std::fill_n(found, kBlockColumns, static_cast<int32_t>(row_at(0)));
    for (size_t i = 0; i < rows.count; ++i) {
      const float* in = rows.data + row_at(i) * rows.stride + first;
      const auto row = hn::Set(integers, static_cast<int32_t>(row_at(i)));
      for_vectors(columns, [&](size_t column, size_t lanes) KERF_LAMBDA {
        const Vector x = load(in + column, lanes) * sign;
        const Vector held = load(best + column);
        const auto stays = hn::Or(x <= held, hn::IsNaN(held));
        store(hn::IfThenElse(stays, held, x), best + column);
        hn::Store(hn::IfThenElse(hn::RebindMask(integers, stays),
                                 hn::Load(integers, found + column), row),
                  integers, found + column);
      });
    }
    std::copy_n(found, columns, out + first);
  }
}

}  // namespace kerf::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kerf::kernels {

HWY_EXPORT(sum_column_vectors);
HWY_EXPORT(measure_column_vectors);
HWY_EXPORT(fold_row_vectors);
HWY_EXPORT(find_extreme_column_vectors);
HWY_EXPORT(find_extreme_row_vectors);

void sum_columns(const Rows& rows, float scale, float* out) {
  HWY_DYNAMIC_DISPATCH(sum_column_vectors)(rows, scale, out);
}

void measure_columns(const Rows& rows, float* means, float* deviations) {
  HWY_DYNAMIC_DISPATCH(measure_column_vectors)(rows, means, deviations);
}

void fold_rows(Folding folding, const Rows& rows, float scale, float* out) {
  HWY_DYNAMIC_DISPATCH(fold_row_vectors)(folding, rows, scale, out);
}

void find_extreme_columns(bool is_largest, const Rows& rows, int64_t* out) {
  HWY_DYNAMIC_DISPATCH(find_extreme_column_vectors)(is_largest, rows, out);
}

void find_extreme_rows(Extreme extreme, const Rows& rows, int64_t* out) {
  HWY_DYNAMIC_DISPATCH(find_extreme_row_vectors)(extreme, rows, out);
}

}  // namespace kerf::kernels
#endif

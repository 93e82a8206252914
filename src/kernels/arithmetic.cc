#include "kernels/arithmetic.h"

#include <algorithm>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/arithmetic.cc"
#include <hwy/foreach_target.h>

#include "kernels/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kerf::kernels::HWY_NAMESPACE {

/// Long sums are taken in blocks of this many terms per lane, which keeps rounding errors small.
constexpr size_t kTermsPerBlock = 64;

/// Rows this short, such as the coordinates of boxes, are faster one float at a time than in
/// partial vectors.
constexpr size_t kMostScalarColumns = 3;

/// An operand's place in a tile. One that repeats is read from a vector of its own with a step of
/// 0, so that one loop without branches serves all operands.
class Cursor {
 public:
  HWY_INLINE Cursor(const Operand& operand, float* repeated)
      : operand_(operand), repeated_(repeated), step_(operand.repeats ? 0 : kLanes) {}

  HWY_INLINE void start_row(size_t row) {
    next_ = operand_.data + row * operand_.row_stride;
    if (!operand_.repeats) return;
    if (row == 0 || operand_.row_stride != 0) store(splat(*next_), repeated_);
    next_ = repeated_;
  }

  HWY_INLINE Vector next(size_t lanes) { return load(std::exchange(next_, next_ + step_), lanes); }

 private:
  Operand operand_;
  float* repeated_;
  size_t step_;
  const float* next_ = nullptr;
};

/// Whether the operand's rows can be read as one run.
HWY_INLINE bool is_one_run(const Operand& operand, size_t columns) {
  return operand.row_stride == (operand.repeats ? 0 : columns);
}

template <typename Function, typename... Operands>
HWY_INLINE void map_tile(Tile out, const Function& function, const Operands&... operands) {
  if (out.rows == 0 || out.columns == 0) return;
  if (out.row_stride == out.columns && (is_one_run(operands, out.columns) && ...))
    out.columns *= std::exchange(out.rows, 1);
  if (out.columns <= kMostScalarColumns) {
    for (size_t row = 0; row < out.rows; ++row, out.data += out.row_stride) {
      for (size_t column = 0; column < out.columns; ++column) {
        out.data[column] = hn::GetLane(function(
            splat(operands.data[row * operands.row_stride + (operands.repeats ? 0 : column)])...));
      }
    }
    return;
  }
  const auto loop = [&](auto... cursors) KERF_LAMBDA {
    for (size_t row = 0; row < out.rows; ++row, out.data += out.row_stride) {
      (cursors.start_row(row), ...);
      for_vectors(out.columns, [&](size_t column, size_t lanes) KERF_LAMBDA {
        store(function(cursors.next(lanes)...), out.data + column, lanes);
      });
    }
  };
  HWY_ALIGN float repeated[sizeof...(operands)][kLanes];
  [&]<size_t... kIndex>(std::index_sequence<kIndex...>) KERF_LAMBDA {
    loop(Cursor(operands, repeated[kIndex])...);
  }(std::index_sequence_for<Operands...>());
}

void combine_vectors(Arithmetic operation, const Operand& a, const Operand& b, const Tile& out) {
  const auto loop = [&](const auto& function) KERF_LAMBDA { map_tile(out, function, a, b); };
  switch (operation) {
    using enum Arithmetic;
    case Add: loop([](Vector x, Vector y) KERF_LAMBDA { return x + y; }); break;
    case Subtract: loop([](Vector x, Vector y) KERF_LAMBDA { return x - y; }); break;
    case Multiply: loop([](Vector x, Vector y) KERF_LAMBDA { return x * y; }); break;
    case Divide: loop([](Vector x, Vector y) KERF_LAMBDA { return x / y; }); break;
    case Minimum:
      loop([](Vector x, Vector y)
               KERF_LAMBDA { return hn::IfThenElse(hn::Or(y < x, hn::IsNaN(y)), y, x); });
      break;
    case Maximum:
      loop([](Vector x, Vector y)
               KERF_LAMBDA { return hn::IfThenElse(hn::Or(y > x, hn::IsNaN(y)), y, x); });
      break;
    case Rectify:
      loop([](Vector x, Vector y) KERF_LAMBDA { return hn::IfThenElse(x < splat(0), x * y, x); });
      break;
  }
}

void multiply_add_vectors(const Operand& a, const Operand& b, const Operand& c, const Tile& out) {
  map_tile(
      out, [](Vector x, Vector y, Vector z) KERF_LAMBDA { return hn::MulAdd(x, y, z); }, a, b, c);
}

void copy_vectors(const Operand& in, const Tile& out) {
  map_tile(out, [](Vector x) KERF_LAMBDA { return x; }, in);
}

void blend_vectors(const float* in, std::span<const size_t> rows, const float* weights, float* out,
                   size_t count) {
  for_vectors(count, [=](size_t i, size_t lanes) KERF_LAMBDA {
    Vector total = splat(0);
    for (size_t tap = 0; tap < rows.size(); ++tap) {
      total = hn::MulAdd(load(in + rows[tap] * count + i, lanes), splat(weights[tap]), total);
    }
    store(total, out + i, lanes);
  });
}

float sum_vectors(const float* in, size_t count) {
  Vector total = splat(0);
  for (size_t start = 0; start < count; start += kTermsPerBlock * kLanes) {
    Vector block = splat(0);
    for_vectors(std::min(kTermsPerBlock * kLanes, count - start),
                [&](size_t i, size_t lanes)
                    KERF_LAMBDA { block = block + load(in + start + i, lanes); });
    total = total + block;
  }
  return sum_of_lanes(total);
}

void sum_column_vectors(const float* in, size_t stride, size_t rows, size_t columns, float scale,
                        float* out) {
  std::fill_n(out, columns, 0.0F);
  // A few rows at a time, so that memory is read nearly in order however wide the rows are.
  const size_t block_rows = columns <= 4 * kLanes ? kTermsPerBlock : 16;
  for (size_t first = 0; first < rows; first += block_rows) {
    const size_t last = std::min(first + block_rows, rows);
    for_vectors(columns, [=](size_t i, size_t lanes) KERF_LAMBDA {
      Vector block = splat(0);
      for (size_t row = first; row < last; ++row)
        block = block + load(in + row * stride + i, lanes);
      store(hn::MulAdd(block, splat(scale), load(out + i, lanes)), out + i, lanes);
    });
  }
}

}  // namespace kerf::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kerf::kernels {

HWY_EXPORT(combine_vectors);
HWY_EXPORT(multiply_add_vectors);
HWY_EXPORT(copy_vectors);
HWY_EXPORT(blend_vectors);
HWY_EXPORT(sum_vectors);
HWY_EXPORT(sum_column_vectors);

void combine(Arithmetic operation, Operand a, Operand b, float* out, size_t count) {
  combine(operation, a, b, {.data = out, .row_stride = 0, .rows = 1, .columns = count});
}

void combine(Arithmetic operation, const Operand& a, const Operand& b, const Tile& out) {
  HWY_DYNAMIC_DISPATCH(combine_vectors)(operation, a, b, out);
}

void scale_and_shift(const float* in, Operand scale, Operand shift, float* out, size_t count) {
  multiply_add({in}, scale, shift, {.data = out, .row_stride = 0, .rows = 1, .columns = count});
}

void multiply_add(const Operand& a, const Operand& b, const Operand& c, const Tile& out) {
  HWY_DYNAMIC_DISPATCH(multiply_add_vectors)(a, b, c, out);
}

void copy(const Operand& in, const Tile& out) { HWY_DYNAMIC_DISPATCH(copy_vectors)(in, out); }

void blend_rows(const float* in, std::span<const size_t> rows, const float* weights, float* out,
                size_t count) {
  HWY_DYNAMIC_DISPATCH(blend_vectors)(in, rows, weights, out, count);
}

float sum(const float* in, size_t count) { return HWY_DYNAMIC_DISPATCH(sum_vectors)(in, count); }

void sum_columns(const float* in, size_t stride, size_t rows, size_t columns, float scale,
                 float* out) {
  HWY_DYNAMIC_DISPATCH(sum_column_vectors)(in, stride, rows, columns, scale, out);
}

}  // namespace kerf::kernels
#endif

#include "kernels/arithmetic.h"

#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/arithmetic.cc"
#include <hwy/foreach_target.h>

#include "kernels/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kerf::kernels::HWY_NAMESPACE {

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

}  // namespace kerf::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kerf::kernels {

HWY_EXPORT(combine_vectors);
HWY_EXPORT(multiply_add_vectors);
HWY_EXPORT(copy_vectors);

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

}  // namespace kerf::kernels
#endif

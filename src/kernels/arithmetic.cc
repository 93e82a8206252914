#include "kernels/arithmetic.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/arithmetic.cc"
#include <hwy/foreach_target.h>

#include "kernels/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kerf::kernels::HWY_NAMESPACE {

/// Long sums are taken in blocks of this many terms per lane, which keeps rounding errors small.
constexpr size_t kTermsPerBlock = 64;

HWY_INLINE Vector load(Operand operand, size_t offset, size_t lanes) {
  return operand.repeats ? splat(*operand.data) : load(operand.data + offset, lanes);
}

void combine_vectors(Arithmetic operation, Operand a, Operand b, float* out, size_t count) {
  const auto loop = [=](const auto& function) KERF_LAMBDA {
    for_vectors(count, [&](size_t i, size_t lanes) KERF_LAMBDA {
      store(function(load(a, i, lanes), load(b, i, lanes)), out + i, lanes);
    });
  };
  switch (operation) {
    case Arithmetic::Add: loop([](Vector x, Vector y) KERF_LAMBDA { return x + y; }); break;
    case Arithmetic::Subtract: loop([](Vector x, Vector y) KERF_LAMBDA { return x - y; }); break;
    case Arithmetic::Multiply: loop([](Vector x, Vector y) KERF_LAMBDA { return x * y; }); break;
    case Arithmetic::Divide: loop([](Vector x, Vector y) KERF_LAMBDA { return x / y; }); break;
  }
}

void scale_and_shift_vectors(const float* in, Operand scale, Operand shift, float* out,
                             size_t count) {
  for_vectors(count, [=](size_t i, size_t lanes) KERF_LAMBDA {
    store(hn::MulAdd(load(in + i, lanes), load(scale, i, lanes), load(shift, i, lanes)), out + i,
          lanes);
  });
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
HWY_EXPORT(scale_and_shift_vectors);
HWY_EXPORT(blend_vectors);
HWY_EXPORT(sum_vectors);
HWY_EXPORT(sum_column_vectors);

void combine(Arithmetic operation, Operand a, Operand b, float* out, size_t count) {
  HWY_DYNAMIC_DISPATCH(combine_vectors)(operation, a, b, out, count);
}

void scale_and_shift(const float* in, Operand scale, Operand shift, float* out, size_t count) {
  HWY_DYNAMIC_DISPATCH(scale_and_shift_vectors)(in, scale, shift, out, count);
}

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

#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <type_traits>

#include "base/fail.h"
#include "kernels/arithmetic.h"
#include "kernels/reduction.h"
#include "ops/operands.h"
#include "tensor/types.h"

/// The steps of a normalization, on a run of floats or doubles. Floats get the vector kernels.
namespace kerf::ops::rows {

/// Floats are summed in blocks that fit the first-level cache, and the blocks' sums as doubles.
inline constexpr size_t kBlock = 2048;

inline float fold_block(kernels::Folding folding, const float* in, size_t count) {
  float total = 0;
  kernels::fold_rows(folding, {in, count, 1, count}, 1, &total);
  return total;
}

template <typename T>
double sum(const T* in, size_t count) {
  double total = 0;
  if constexpr (std::is_same_v<T, float>) {
    for (size_t i = 0; i < count; i += kBlock)
      total += fold_block(kernels::Folding::Sum, in + i, std::min(kBlock, count - i));
  } else {
    for (size_t i = 0; i < count; ++i) total += in[i];
  }
  return total;
}

/// The sum of (in - centre)^2.
template <typename T>
double sum_of_squares(const T* in, size_t count, T centre = 0) {
  double total = 0;
  if constexpr (std::is_same_v<T, float>) {
    using enum kernels::Arithmetic;
    std::array<float, kBlock> block;
    for (size_t i = 0; i < count; i += kBlock) {
      const size_t size = std::min(kBlock, count - i);
      const float* centred = centre == 0 ? in + i : block.data();
      if (centre != 0) kernels::combine(Subtract, {in + i}, {&centre, true}, block.data(), size);
      total += fold_block(kernels::Folding::SumOfSquares, centred, size);
    }
  } else {
    for (size_t i = 0; i < count; ++i) total += (in[i] - centre) * (in[i] - centre);
  }
  return total;
}

/// out = in * scale + shift. `out` may be `in`.
template <typename T>
void scale_and_shift(const T* in, T scale, T shift, T* out, size_t count) {
  if constexpr (std::is_same_v<T, float>) {
    kernels::scale_and_shift(in, {&scale, true}, {&shift, true}, out, count);
  } else {
    for (size_t i = 0; i < count; ++i) out[i] = in[i] * scale + shift;
  }
}

/// Throws unless all the inputs have one type. After widening, only float64 can be the odd one.
inline void require_one_type(const Operands& inputs) {
  for (const Facts* input : inputs.all()) {
    if (input && input->type != inputs.type(0)) {
      fail(ErrorCode::Unsupported,
           "it mixes float64 with narrower floats; cast its inputs to one type");
    }
  }
}

}  // namespace kerf::ops::rows

#pragma once

#include <cstddef>
#include <span>

namespace kerf::kernels {

enum class Arithmetic { Add, Subtract, Multiply, Divide };

/// A run of floats, or one float that stands for a whole run.
struct Operand {
  const float* data;
  bool repeats = false;
};

/// out = a op b, for `count` floats. `out` may be either operand, unless that one repeats.
void combine(Arithmetic operation, Operand a, Operand b, float* out, size_t count);

/// out = in * scale + shift, for `count` floats. `out` may be `in`.
void scale_and_shift(const float* in, Operand scale, Operand shift, float* out, size_t count);

/// out = the sum of rows[i] * weights[i], where row i starts at `in + rows[i] * count`.
void blend_rows(const float* in, std::span<const size_t> rows, const float* weights, float* out,
                size_t count);

float sum(const float* in, size_t count);

/// Sums each column of a matrix into `out`, and multiplies the sums by `scale`.
void sum_columns(const float* in, size_t stride, size_t rows, size_t columns, float scale,
                 float* out);

}  // namespace kerf::kernels

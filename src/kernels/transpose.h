#pragma once

#include <cstddef>
#include <cstdint>

namespace kerf::kernels {

/// Matrices whose starts are evenly spaced. Small ones are transposed faster together.
struct Series {
  size_t count = 1;
  int64_t in_spacing = 0;
  int64_t out_spacing = 0;
};

/// Transposes a `rows` by `columns` matrix of 4-byte elements, which may lie at any address.
/// Strides and spacings count elements.
void transpose_words(const void* in, size_t in_stride, void* out, size_t out_stride, size_t rows,
                     size_t columns, const Series& series = {});

}  // namespace kerf::kernels

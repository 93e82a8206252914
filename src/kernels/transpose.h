#pragma once

#include <cstddef>

namespace kerf::kernels {

/// Transposes a `rows` by `columns` matrix of 4-byte elements, which may lie at any address.
/// Strides count elements.
void transpose_words(const void* in, size_t in_stride, void* out, size_t out_stride, size_t rows,
                     size_t columns);

}  // namespace kerf::kernels

#pragma once

#include <cstddef>

#include "base/function_ref.h"

namespace kerf::kernels {

/// Where the elements of a product's right-hand matrix lie. Its depth is `taps` runs, as a row of
/// the left-hand matrix is. Strides count elements.
struct MatrixView {
  size_t columns;
  size_t column_stride;
  size_t run;
  size_t run_stride;
  size_t taps = 1;
  size_t tap_stride = 0;

  /// A row-major matrix of `depth` rows, or the transpose of one of `columns` rows.
  static MatrixView dense(size_t depth, size_t columns, bool is_transposed = false) {
    return {.columns = columns,
            .column_stride = is_transposed ? depth : 1,
            .run = depth,
            .run_stride = is_transposed ? 1 : columns};
  }

  size_t depth() const { return taps * run; }
};

/// The elements that the packed form of a matrix takes.
size_t packed_size(const MatrixView& matrix);

/// Rearranges a matrix, which may lie at any address, into panels of vector_unit().panel_width
/// columns. A panel is contiguous, line after line; the last is padded to whole vectors with zeros.
void pack(const MatrixView& matrix, const void* source, float* packed);

/// The same for elements of 2 or 4 bytes, whatever they mean. A dense matrix is read from start to
/// end, and `after_piece` is called every few MiB.
void pack(const MatrixView& matrix, size_t element_bytes, const void* source, void* packed,
          FunctionRef<void()> after_piece);

/// The pairs that pack_pairs() makes of a matrix. Each has the size of a float.
size_t packed_pair_count(const MatrixView& matrix);

/// As pack(), and then rounds each two lines to one of bfloat16 pairs.
void pack_pairs(const MatrixView& matrix, const void* source, void* packed);

}  // namespace kerf::kernels

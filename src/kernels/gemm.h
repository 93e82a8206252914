#pragma once

#include <cstddef>

#include "base/function_ref.h"
#include "base/thread_pool.h"
#include "kernels/activation.h"

namespace kerf::kernels {

struct GemmShape {
  size_t rows;
  size_t columns;
  /// A row of the left-hand matrix is `taps` runs of this many floats.
  size_t run;
  size_t taps = 1;
};

/// Writes, row after row, the `taps` pointers of each of `count` rows from `first` on.
using RowFinder = FunctionRef<void(size_t first, size_t count, const float** pointers)>;

/// A matrix product, cut into tasks and cache-sized blocks. The result does not depend on the
/// number of threads.
class Gemm {
 public:
  struct Operands {
    /// The right-hand matrix, from pack().
    const float* packed;
    float* out;
    size_t out_stride;
    Epilogue epilogue = {};
  };

  Gemm(const GemmShape& shape, size_t threads);

  size_t task_count() const { return row_blocks_ * column_blocks_; }
  /// The most rows that a task asks a RowFinder for.
  size_t block_rows() const { return block_rows_; }
  /// The scratch that each thread needs, a multiple of the cache line.
  size_t scratch_bytes() const;

  void run_task(size_t task, RowFinder find_rows, const Operands& operands, void* scratch) const;

  /// Runs every task, for a left-hand matrix of plain rows. Each member has its part of `scratch`.
  void run(Team& team, const float* left, size_t left_stride, const Operands& operands,
           std::byte* scratch) const;

 private:
  void multiply_slices(const float* const* pointers, size_t first_row, size_t rows, size_t column,
                       const Operands& operands) const;

  GemmShape shape_;
  size_t lanes_;
  size_t panel_width_;
  size_t block_rows_ = 0;
  size_t row_blocks_ = 0;
  size_t block_columns_ = 0;
  size_t column_blocks_ = 0;
  /// A slice of the depth is this many taps, each cut to a run this long.
  size_t slice_taps_ = 1;
  size_t slice_run_ = 1;
  /// Whether the packed matrix is too large to stay in the cache from one block to the next.
  bool streams_ = false;
};

}  // namespace kerf::kernels

#pragma once

#include <cstddef>
#include <cstdint>

#include "base/function_ref.h"
#include "base/thread_pool.h"
#include "kerf/precision.h"
#include "kernels/activation.h"
#include "kernels/narrow_panel.h"

namespace kerf::kernels {

struct PanelProduct;

struct GemmShape {
  size_t rows;
  size_t columns;
  /// A row of the left-hand matrix is `taps` runs of this many floats.
  size_t run;
  size_t taps = 1;
  /// As in PanelProduct. It must outlive the Gemm.
  const size_t* scatter = nullptr;
  /// A multiple of kTileRows.
  size_t most_block_rows = SIZE_MAX;
  /// Of the right-hand matrix.
  PanelFormat format = {};
  /// With BFloat16, the right-hand matrix is from pack_pairs(), and has the format Float32.
  Precision precision = Precision::Float32;

  /// Rounding scattered floats, or a few at a time, would cost more than bfloat16 saves.
  bool suits_bfloat16() const { return !scatter && run >= 16; }
};

/// Writes, row after row, the `taps` pointers of each of `count` rows from `first` on.
using RowFinder = FunctionRef<void(size_t first, size_t count, const float** pointers)>;

/// A matrix product, cut into tasks and cache-sized blocks. The result does not depend on the
/// number of threads.
class Gemm {
 public:
  struct Operands {
    /// The right-hand matrix, from pack().
    const void* packed;
    float* out;
    size_t out_stride;
    Epilogue epilogue = {};
    /// If the matrix has codes: these too are packed, with a line for each block.
    const float* scales = nullptr;
    const float* zeros = nullptr;

    /// With the output and the epilogue of the part that starts here.
    Operands at(size_t row, size_t column) const {
      return {packed, out + row * out_stride + column, out_stride, epilogue.at(row, column), scales,
              zeros};
    }
  };

  /// A part of the output. It starts on a panel, and has at most block_rows().
  struct Block {
    size_t first_row;
    size_t rows;
    size_t first_column;
    size_t columns;
  };

  Gemm(const GemmShape& shape, size_t threads);

  size_t task_count() const { return row_blocks_ * column_blocks_; }
  /// The most rows that a task asks a RowFinder for.
  size_t block_rows() const { return block_rows_; }
  /// The scratch that each thread needs, a multiple of the cache line.
  size_t scratch_bytes() const;

  Block block_of(size_t task) const;

  /// Computes a block from the pointers to its rows, whose runs start `offset` floats after them.
  /// The operands are at() the block's start. Only bfloat16 needs the thread's `scratch`, at whose
  /// start the pointers may lie.
  void multiply(const Block& block, const float* const* pointers, const Operands& operands,
                size_t offset = 0, void* scratch = nullptr) const;

  void run_task(size_t task, RowFinder find_rows, const Operands& operands, void* scratch) const;

  /// Runs every task, for a left-hand matrix of plain rows. Each member has its part of `scratch`.
  void run(Team& team, const float* left, size_t left_stride, const Operands& operands,
           std::byte* scratch) const;

 private:
  bool is_in_pairs() const { return given_.precision == Precision::BFloat16; }
  size_t pointer_bytes(size_t taps) const;
  /// The pairs between the starts of two rounded rows.
  size_t pair_stride() const;
  /// Returns a pointer to each of the rounded rows.
  const float* const* round_rows(size_t rows, const float* const* pointers, size_t offset,
                                 void* scratch) const;

  Panel panel_at(const Operands& operands, size_t column) const;

  void multiply_narrow(const PanelProduct& product, const Panel& panel, bool has_next_panel) const;

  /// Multiplies one panel, a slice of its depth at a time. If it is narrow, each slice is first
  /// written into `widened`.
  void multiply_slices(PanelProduct product, const Panel& panel, float* widened, bool fetches_ahead,
                       bool has_next_panel) const;

  GemmShape given_;
  /// As the tiles see it. In bfloat16, a row is one run of pairs.
  GemmShape shape_;
  size_t lanes_;
  size_t panel_width_;
  /// Of a weight.
  size_t bits_;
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

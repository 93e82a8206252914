#include "kernels/gemm.h"

#include <algorithm>
#include <array>
#include <cstdint>

#include "base/arithmetic.h"
#include "base/memory.h"
#include "base/system.h"
#include "kernels/bfloat16_tile.h"
#include "kernels/gemm_tile.h"
#include "tensor/types.h"

namespace kerf::kernels {
namespace {

/// With cached weights a block's rows should stay in the first-level cache across the panels.
constexpr size_t kCachedBlockRows = 8 * kTileRows;
/// Short rows come in larger blocks, up to this size.
constexpr size_t kCachedBlockFloats = 4096;
/// With streamed weights a panel should serve enough rows to hide the fetching of the next.
constexpr size_t kStreamedBlockRows = 44 * kTileRows;
/// Enough tasks for threads of unequal speed to finish together.
constexpr size_t kTasksPerThread = 6;
/// Less than a few microseconds of multiply-adds is not worth a task.
constexpr size_t kLeastTaskWork = 150'000;
/// The size of a widened slice, which lies on the stack.
constexpr size_t kWidenedFloats = 16384;
/// For up to this many rows, it is faster to widen a panel for each than to store it.
constexpr size_t kMostSingleRows = 3;

/// The size of each piece, if `total` is cut evenly into pieces of at most `most`.
size_t even_piece(size_t total, size_t most) {
  return ceil_divide(total, ceil_divide(total, most));
}

GemmShape as_tiles_see(GemmShape shape) {
  if (shape.precision != Precision::BFloat16) return shape;
  shape.run = ceil_divide(shape.taps * shape.run, size_t{2});
  shape.taps = 1;
  // A block's rounded rows should stay in the cache beside a slice of the weights.
  const size_t rows = level2_cache_bytes() / 2 / sizeof(float) / std::max<size_t>(shape.run, 1);
  shape.most_block_rows =
      std::min(shape.most_block_rows, std::max(rows / kTileRows * kTileRows, kCachedBlockRows));
  return shape;
}

}  // namespace

Gemm::Gemm(const GemmShape& shape, size_t threads)
    : given_(shape),
      shape_(as_tiles_see(shape)),
      lanes_(vector_unit().lanes),
      panel_width_(vector_unit().panel_width),
      bits_(bit_width(shape.format.type)) {
  if (shape_.rows == 0 || shape_.columns == 0) return;
  const size_t depth = shape_.taps * shape_.run;
  const size_t cache_floats = level2_cache_bytes() / sizeof(float);

  // The slice in use and the one being fetched take at most half of the cache.
  const bool is_narrow = shape_.format.type != ElementType::Float32;
  const size_t slice_depth = (is_narrow ? kWidenedFloats : cache_floats / 4) / panel_width_;
  if (shape_.run > slice_depth) {
    slice_run_ = even_piece(shape_.run, slice_depth);
  } else if (depth > 0) {
    slice_run_ = shape_.run;
    slice_taps_ = even_piece(shape_.taps, slice_depth / shape_.run);
  }

  const size_t weights = depth * shape_.columns;
  // Each block widens a narrow matrix anew, just as it fetches a large one.
  streams_ = is_narrow || weights > cache_floats / 2;
  const size_t wanted =
      threads == 1
          ? 1
          : std::clamp<size_t>(weights * std::max<size_t>(shape_.rows, kTileRows) / kLeastTaskWork,
                               1, threads * kTasksPerThread);
  // Threads share out the larger operand, so that each reads only its part of it.
  const size_t panels = ceil_divide(shape_.columns, panel_width_);
  const bool shares_columns = streams_ || shape_.columns > 2 * shape_.rows;
  block_columns_ = shares_columns ? ceil_divide(panels, wanted) * panel_width_ : shape_.columns;
  column_blocks_ = ceil_divide(shape_.columns, block_columns_);

  const size_t cached_rows =
      std::clamp(kCachedBlockFloats / std::max<size_t>(depth, 1) / kCachedBlockRows, size_t{1},
                 size_t{4}) *
      kCachedBlockRows;
  const size_t most_rows =
      std::min(shares_columns ? kStreamedBlockRows : cached_rows, shape_.most_block_rows);
  size_t row_blocks = ceil_divide(shape_.rows, most_rows);
  if (!shares_columns) row_blocks = std::max(row_blocks, wanted);
  const bool is_uneven =
      row_blocks * column_blocks_ < wanted && row_blocks * column_blocks_ % threads != 0;
  if (is_uneven) row_blocks = round_up(row_blocks, threads);
  block_rows_ = round_up(ceil_divide(shape_.rows, row_blocks), kTileRows);
  row_blocks_ = ceil_divide(shape_.rows, block_rows_);
}

size_t Gemm::pointer_bytes(size_t taps) const {
  return round_up(checked_multiply(block_rows_ * sizeof(float*), taps), kAlignment);
}

size_t Gemm::pair_stride() const {
  // An odd number of cache lines, so that rows do not compete for the same sets. The last leaves
  // room for what round_runs() writes beyond a row.
  constexpr size_t kLinePairs = kAlignment / sizeof(float);
  return round_up(shape_.run, 2 * kLinePairs) + kLinePairs;
}

size_t Gemm::scratch_bytes() const {
  const size_t rounded =
      is_in_pairs()
          ? pointer_bytes(1) + checked_multiply(block_rows_ * sizeof(float), pair_stride())
          : 0;
  return checked_add(pointer_bytes(given_.taps), rounded);
}

const float* const* Gemm::round_rows(size_t rows, const float* const* pointers, size_t offset,
                                     void* scratch) const {
  std::byte* const own = static_cast<std::byte*>(scratch) + pointer_bytes(given_.taps);
  auto* const starts = reinterpret_cast<const float**>(own);
  auto* pairs = reinterpret_cast<float*>(own + pointer_bytes(1));
  for (size_t row = 0; row < rows; ++row, pairs += pair_stride()) {
    round_runs(pointers + row * given_.taps, given_.taps, offset, given_.run,
               reinterpret_cast<uint16_t*>(pairs));
    starts[row] = pairs;
  }
  return starts;
}

Gemm::Block Gemm::block_of(size_t task) const {
  const size_t first_row = task / column_blocks_ * block_rows_;
  const size_t first_column = task % column_blocks_ * block_columns_;
  return {.first_row = first_row,
          .rows = std::min(block_rows_, shape_.rows - first_row),
          .first_column = first_column,
          .columns = std::min(block_columns_, shape_.columns - first_column)};
}

void Gemm::multiply(const Block& block, const float* const* pointers, const Operands& operands,
                    size_t offset, void* scratch) const {
  const bool fetches_panels = streams_ || block.first_row == 0 || block.columns < shape_.columns;
  PanelProduct product{};
  product.pointers = is_in_pairs() ? round_rows(block.rows, pointers, offset, scratch) : pointers;
  product.pointers_per_row = shape_.taps;
  product.scatter = shape_.scatter;
  product.rows = block.rows;
  product.offset = is_in_pairs() ? 0 : offset;
  product.out_stride = operands.out_stride;

  // While the weights are in the cache, the panels share the fetching of the rows that come next.
  // Those are taken to lie as far ahead as this block's rows reach.
  const auto first = reinterpret_cast<uintptr_t>(pointers[given_.taps - 1]);
  uintptr_t upcoming = reinterpret_cast<uintptr_t>(pointers[block.rows * given_.taps - 1]);
  const size_t reach = upcoming - first;
  const bool is_dense = reach <= 4 * block.rows * given_.run * sizeof(float);
  product.upcoming_bytes =
      is_dense ? (reach + 2 * given_.run * sizeof(float)) / ceil_divide(block.columns, panel_width_)
               : 0;

  for (size_t done = 0; done < block.columns; done += panel_width_) {
    const size_t column = block.first_column + done;
    product.columns = std::min(panel_width_, block.columns - done);
    product.out = operands.out + done;
    product.epilogue = operands.epilogue.at(0, done);
    product.upcoming = reinterpret_cast<const void*>(upcoming);
    upcoming += product.upcoming_bytes;
    const Panel panel = panel_at(operands, column);
    const bool has_next_panel = column + panel_width_ < shape_.columns;
    if (shape_.format.type == ElementType::Float32) {
      multiply_slices(product, panel, nullptr, fetches_panels, has_next_panel);
    } else {
      multiply_narrow(product, panel, has_next_panel);
    }
  }
}

Panel Gemm::panel_at(const Operands& operands, size_t column) const {
  const size_t block = shape_.format.block;
  const size_t depth = shape_.taps * shape_.run;
  const size_t blocks = block == 0 ? 0 : ceil_divide(depth, block);
  const size_t lines = block == 0 ? depth : blocks * block;
  return {.format = shape_.format,
          .lines = static_cast<const std::byte*>(operands.packed) + column * lines * bits_ / 8,
          .scales = operands.scales + column * blocks,
          .zeros = operands.zeros ? operands.zeros + column * blocks : nullptr,
          .width = std::min(panel_width_, round_up(shape_.columns - column, lanes_))};
}

void Gemm::multiply_narrow(const PanelProduct& product, const Panel& panel,
                           bool has_next_panel) const {
  const size_t block = shape_.format.block;
  if (shape_.rows <= kMostSingleRows && shape_.taps == 1 && !shape_.scatter &&
      product.columns == panel_width_ && (block == 0 || shape_.run % block == 0)) {
    for (size_t row = 0; row < product.rows; ++row) {
      multiply_row(panel, product.pointers[row] + product.offset, shape_.run, product.epilogue.bias,
                   product.out + row * product.out_stride);
    }
    finish_rows(product.epilogue, product.out, product.out_stride, product.rows, product.columns);
    return;
  }
  alignas(kAlignment) std::array<float, kWidenedFloats> widened;
  multiply_slices(product, panel, widened.data(), true, has_next_panel);
}

void Gemm::multiply_slices(PanelProduct product, const Panel& panel, float* widened,
                           bool fetches_ahead, bool has_next_panel) const {
  const size_t depth = shape_.taps * shape_.run;
  const auto bytes_of = [&](size_t lines) { return lines * panel.width * bits_ / 8; };
  const auto* const start = static_cast<const std::byte*>(panel.lines);
  const float* const* const pointers = product.pointers;
  const size_t offset = product.offset;

  // Runs once even if the depth is 0, since the output must still get its epilogue.
  size_t done = 0;
  do {
    const size_t tap = done == 0 ? 0 : done / shape_.run;
    product.pointers = pointers + tap;
    const size_t skipped = done - tap * shape_.run;
    product.offset = offset + skipped;
    product.taps = std::min(slice_taps_, shape_.taps - tap);
    product.run = std::min(slice_run_, shape_.run - skipped);
    const size_t lines = product.taps * product.run;
    if (widened) widen_lines(panel, done, lines, widened);
    product.panel = widened ? widened : reinterpret_cast<const float*>(start + bytes_of(done));
    product.is_first = done == 0;
    done += lines;
    product.is_last = done == depth;
    // Slices and panels lie in the order of their use.
    if (fetches_ahead && (!product.is_last || has_next_panel)) {
      product.upcoming = start + bytes_of(done);
      product.upcoming_bytes = bytes_of(lines);
    }
    is_in_pairs() ? multiply_pair_panel(product) : multiply_panel(product);
  } while (done < depth);
}

void Gemm::run_task(size_t task, RowFinder find_rows, const Operands& operands,
                    void* scratch) const {
  const Block block = block_of(task);
  const auto** pointers = static_cast<const float**>(scratch);
  find_rows(block.first_row, block.rows, pointers);
  multiply(block, pointers, operands.at(block.first_row, block.first_column), 0, scratch);
}

void Gemm::run(Team& team, const float* left, size_t left_stride, const Operands& operands,
               std::byte* scratch) const {
  const auto find_rows = [&](size_t first, size_t count, const float** pointers) {
    for (size_t row = 0; row < count; ++row) pointers[row] = left + (first + row) * left_stride;
  };
  team.for_each(task_count(), [&](size_t task, size_t member) {
    run_task(task, find_rows, operands, scratch + member * scratch_bytes());
  });
}

}  // namespace kerf::kernels

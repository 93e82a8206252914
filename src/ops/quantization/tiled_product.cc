#include "ops/quantization/tiled_product.h"

#include <algorithm>
#include <array>

#include "base/arithmetic.h"
#include "kernels/gemm.h"
#include "kernels/packing.h"
#include "tensor/blockwise.h"

namespace kerf::ops {
namespace {

// A thread's tiles take about half a megabyte, which an L2 cache holds.
constexpr size_t kTileRows = 192;
constexpr size_t kTileColumns = 128;

/// The sizes of the first and of the last tile along an axis.
std::array<size_t, 2> tile_sizes(size_t size, size_t tile) {
  return {std::min(size, tile), (size - 1) % tile + 1};
}

}  // namespace

TiledProduct::TiledProduct(Preparation& preparation, const Sizes& sizes) : sizes_(sizes) {
  if (sizes.depth == 0) return;
  const auto rows = tile_sizes(sizes.rows, kTileRows);
  const auto columns = tile_sizes(sizes.columns, kTileColumns);
  const auto depths = tile_sizes(sizes.depth, kTileDepth);
  size_t gemm_bytes = 0;
  for (const size_t height : rows) {
    for (const size_t width : columns) {
      for (const size_t depth : depths) {
        const kernels::Gemm gemm({.rows = height, .columns = width, .run = depth}, 1);
        gemm_bytes = std::max(gemm_bytes, gemm.scratch_bytes());
      }
    }
  }
  const auto bytes = [](size_t floats) { return round_up(floats, 16) * sizeof(float); };
  right_ = bytes(rows[0] * depths[0]);
  packed_ = right_ + bytes(depths[0] * columns[0]);
  sums_ = packed_ + bytes(kernels::packed_size(kernels::MatrixView::dense(depths[0], columns[0])));
  gemm_scratch_ = sums_ + bytes(rows[0] * columns[0]);
  member_bytes_ = gemm_scratch_ + gemm_bytes;
  scratch_ = preparation.reserve_scratch(member_bytes_ * preparation.threads());
}

void TiledProduct::run(const Buffers& buffers, Reader left, Reader right, uint32_t* out) const {
  const size_t down = ceil_divide(sizes_.rows, kTileRows);
  const size_t across = ceil_divide(sizes_.columns, kTileColumns);
  buffers.team().for_each(sizes_.batch * down * across, [&](size_t task, size_t member) {
    const size_t index = task / across / down;
    const size_t row = task / across % down * kTileRows;
    const size_t column = task % across * kTileColumns;
    const size_t rows = std::min(kTileRows, sizes_.rows - row);
    const size_t columns = std::min(kTileColumns, sizes_.columns - column);
    uint32_t* corner = out + (index * sizes_.rows + row) * sizes_.columns + column;
    for (size_t line = 0; line < rows; ++line)
      std::fill_n(corner + line * sizes_.columns, columns, 0);

    const size_t own = scratch_ + member * member_bytes_;
    const auto floats = [&](size_t offset) { return buffers.scratch<float>(own + offset); };
    Team alone;
    for (size_t done = 0; done < sizes_.depth; done += kTileDepth) {
      const size_t depth = std::min(kTileDepth, sizes_.depth - done);
      left({index, row, rows, done, depth}, floats(0));
      right({index, done, depth, column, columns}, floats(right_));
      kernels::pack(kernels::MatrixView::dense(depth, columns), floats(right_), floats(packed_));
      kernels::Gemm({.rows = rows, .columns = columns, .run = depth}, 1)
          .run(alone, floats(0), depth,
               {.packed = floats(packed_), .out = floats(sums_), .out_stride = columns},
               buffers.scratch(own + gemm_scratch_));
      for (size_t line = 0; line < rows; ++line) {
        uint32_t* totals = corner + line * sizes_.columns;
        const float* terms = floats(sums_) + line * columns;
        fill_blockwise(totals, columns,
                       [=](size_t i) { return totals[i] + static_cast<int32_t>(terms[i]); });
      }
    }
  });
}

}  // namespace kerf::ops

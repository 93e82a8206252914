#pragma once

#include "base/function_ref.h"
#include "kernels/packing.h"
#include "ops/operands.h"

namespace kerf::ops {

/// A batch of products of quantized matrices. They are decoded to float32 a tile at a time for the
/// tuned GEMM, so weights stay as small as they are stored.
class TiledProduct {
 public:
  /// The sum of this many products of two numbers up to 255 is below 2^24, and so exact in float32.
  static constexpr size_t kTileDepth = 256;

  struct Sizes {
    size_t batch = 1;
    size_t rows;
    size_t columns;
    size_t depth;
    /// Whether the right-hand matrix is read as `columns` rows of `depth` elements.
    bool right_is_transposed = false;
  };

  /// A rectangle in a matrix of the product number `index`.
  struct Tile {
    size_t index;
    size_t first_row;
    size_t rows;
    size_t first_column;
    size_t columns;
  };

  /// Writes a tile's elements densely, row after row.
  using Reader = FunctionRef<void(const Tile& tile, float* values)>;

  TiledProduct(Preparation& preparation, const Sizes& sizes);

  /// Writes the dense results. `Sum` is float, or uint32_t for the bits of exact int32 sums of
  /// products of 8-bit differences, which wrap around.
  template <typename Sum>
  void run(const Buffers& buffers, Reader left, Reader right, Sum* out) const;

 private:
  kernels::MatrixView right_view(size_t depth, size_t columns) const;

  Sizes sizes_;
  /// The places of the parts of a thread's scratch, which starts with the left-hand tile.
  size_t right_ = 0;
  size_t packed_ = 0;
  size_t sums_ = 0;
  size_t gemm_scratch_ = 0;
  size_t member_bytes_ = 0;
  size_t scratch_ = 0;
};

}  // namespace kerf::ops

#pragma once

#include "base/function_ref.h"
#include "ops/operands.h"

namespace kerf::ops {

/// A batch of products of 8-bit matrices, in any form that an IntegerLayer does not take. They are
/// decoded to float32 a tile at a time for the tuned GEMM.
class TiledProduct {
 public:
  /// The sum of this many products of two numbers up to 255 is below 2^24, and so exact in float32.
  static constexpr size_t kTileDepth = 256;

  struct Sizes {
    size_t batch = 1;
    size_t rows;
    size_t columns;
    size_t depth;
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

  /// Writes the dense results. They are the bits of exact int32 sums, which wrap around.
  void run(const Buffers& buffers, Reader left, Reader right, uint32_t* out) const;

 private:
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

#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "kernels/arithmetic.h"

namespace kerf::kernels {

/// out = the sum of tiles[i] * weights[i], where tile i starts at `in.data + tiles[i] * spacing`.
void blend_tiles(const Operand& in, size_t spacing, std::span<const size_t> tiles,
                 const float* weights, const Tile& out);

/// Resamples rows of floats along their length.
class RowSampler {
 public:
  /// Each output position has `taps` consecutive sources and weights. A single tap is a plain copy,
  /// and needs no weights. The rows that are read have `length` floats, fewer than 2^31.
  RowSampler(size_t length, size_t taps, std::span<const size_t> sources,
             std::span<const float> weights);

  /// Computes the positions from `first` on.
  void run(const Operand& in, size_t first, const Tile& out) const;

  struct Table {
    size_t length;
    size_t taps;
    /// Between two taps of a position. It leaves room for a whole vector after the last position.
    size_t tap_stride;
    std::vector<int32_t> sources;
    std::vector<float> weights;
  };

 private:
  Table table_;
};

}  // namespace kerf::kernels

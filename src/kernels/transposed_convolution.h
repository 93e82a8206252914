#pragma once

#include <cstddef>
#include <string>

#include "kernels/convolution.h"
#include "kernels/gemm.h"
#include "kernels/packing.h"

namespace kerf::kernels {

/// A transposed convolution's sizes. The channels are those of one group.
struct Spreading {
  /// It slides over the result.
  Window window;
  size_t groups;
  size_t in_channels;
  size_t out_channels;
};

/// A channels-last transposed convolution.
///
/// A matrix product gives each input pixel's *patch*, which is all that it adds to the result, so
/// no multiplication is wasted whatever the stride. Each piece of a line of the result then sums
/// its parts of those, and gets its epilogue while it is in the cache.
class TransposedConvolution final : public Convolution {
 public:
  TransposedConvolution(const Spreading& shape, size_t in_stride, size_t threads);

  std::string filter_layout() const override;
  size_t packed_filter_size() const override;
  /// `filter` is [input channel, output channel, taps...].
  void pack_filter(const void* filter, float* packed) const override;

  size_t scratch_bytes() const override;
  void run(Team& team, const Operands& operands) const override;

 private:
  /// Pixels of one line of the result.
  struct Piece {
    int64_t line;
    int64_t begin;
    int64_t end;
  };

  size_t channels() const { return shape_.groups * shape_.out_channels; }
  float* patches(const Operands& operands) const;
  void multiply(Team& team, const Operands& operands) const;
  void sum_piece(const Operands& operands, const Piece& piece) const;
  /// Adds what one line of the input gives at one line of taps.
  void add_line(const Operands& operands, const Piece& piece, int64_t first_pixel,
                int64_t first_tap) const;

  Spreading shape_;
  size_t in_stride_;
  size_t threads_;
  /// Such a convolution needs no patches, since each of their elements would be one product.
  bool is_depthwise_;
  /// One group's filter. A patch is [group, tap, channel].
  MatrixView matrix_;
  size_t patch_size_;
  Gemm gemm_;
};

}  // namespace kerf::kernels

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
  void pack_filter(const void* filter, void* packed) const override;

  size_t scratch_bytes() const override;
  void run(Team& team, const Operands& operands) const override;

 private:
  enum class Method {
    /// All patches are computed first, so that the filter is read only once.
    Stored,
    /// Each piece computes the parts of patches that it needs, which then never leave the cache.
    Piecewise,
    /// There are no patches, since each of their elements would be one product.
    Depthwise,
  };

  /// Pixels of one line of the result.
  struct Piece {
    int64_t line;
    int64_t begin;
    int64_t end;
    /// Of the thread that computes them.
    std::byte* scratch;
  };

  static Method choose_method(const Spreading& shape);
  int64_t choose_piece_length() const;
  size_t product_rows() const;

  size_t channels() const { return shape_.groups * shape_.out_channels; }
  size_t line_sets() const {
    return shape_.window.taps() / shape_.window.width.kernel / matrix_lines_;
  }
  size_t patch_size() const { return shape_.groups * matrix_.columns; }
  size_t member_bytes() const;
  float* stored_patches(const Operands& operands) const;

  /// Runs one task, of one group, towards the patches of the pixels from `first_pixel` on.
  void multiply(const Operands& operands, size_t task, int64_t first_pixel, size_t line_set,
                float* patches, std::byte* scratch) const;
  void sum_piece(const Operands& operands, const Piece& piece) const;
  /// Adds what the line of the input that starts at `first_pixel` gives at one line of taps.
  void add_line(const Operands& operands, const Piece& piece, int64_t first_pixel,
                int64_t tap_line) const;

  Spreading shape_;
  size_t in_stride_;
  size_t threads_;
  Method method_;
  int64_t piece_length_;
  /// The lines of taps that one product covers: all of them if the patches are stored.
  size_t matrix_lines_;
  /// The filter has one for each such set of lines and each group. Its columns are [tap, channel].
  MatrixView matrix_;
  Gemm gemm_;
};

}  // namespace kerf::kernels

#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "kernels/convolution.h"
#include "kernels/gemm.h"
#include "kernels/packing.h"

namespace kerf::kernels {

/// Presents the windows of a convolution's first group as the rows of a matrix: through pointers
/// into the input where that serves, and else into patches that it copies.
class WindowFinder {
 public:
  struct Input {
    const float* data;
    /// As in BandedConvolution::Band.
    int64_t ring_pixels;
    const Prologue& prologue;
  };

  static std::unique_ptr<WindowFinder> choose(const ConvolutionShape& shape);

  virtual ~WindowFinder() = default;

  /// The product of the windows with a group's filter.
  const GemmShape& product() const { return product_; }
  /// A group's filter, in the order of the windows' elements.
  const MatrixView& filter() const { return filter_; }

  /// The floats that find() may copy for this many windows.
  virtual size_t patch_size(size_t /*count*/) const { return 0; }

  /// Does a RowFinder's work for the windows of the output pixels from `first` on.
  virtual void find(const Input& in, size_t first, size_t count, const float** pointers,
                    float* patches) const = 0;

 protected:
  /// `joined` taps of the filter make one run of the product.
  WindowFinder(const Window& window, const MatrixView& filter, size_t joined)
      : product_{.rows = window.output_pixels(),
                 .columns = filter.columns,
                 .run = filter.run * joined,
                 .taps = filter.taps / joined},
        filter_(filter) {}

  void scatter_runs(const size_t* positions) { product_.scatter = positions; }

 private:
  GemmShape product_;
  MatrixView filter_;
};

}  // namespace kerf::kernels

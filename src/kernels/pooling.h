#pragma once

#include <cstddef>

#include "kernels/window.h"

namespace kerf::kernels {

enum class Pooling {
  Maximum,
  /// The mean of the pixels in the window that are not padding.
  Average,
  /// The mean with the padding counted as zeros, but not what `ceil_mode` adds beyond it.
  AverageWithPadding,
};

/// Computes one row of output pixels of a channels-last pooling.
void pool_row(Pooling pooling, const Window& window, size_t channels, Pixels<const float> in,
              Pixels<float> out, size_t row);

}  // namespace kerf::kernels

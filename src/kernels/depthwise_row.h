#pragma once

#include <cstddef>

#include "kernels/convolution.h"

namespace kerf::kernels {

/// Computes one row of output pixels of a depthwise convolution, whose filter is [tap, channel].
void depthwise_row(const ConvolutionShape& shape, const Convolution::Operands& operands,
                   size_t row);

}  // namespace kerf::kernels

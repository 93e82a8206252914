#pragma once

#include <cstddef>

#include "kernels/convolution.h"

namespace kerf::kernels {

/// Does BandedConvolution::run_band() for a depthwise convolution whose filter is [tap, channel].
void depthwise_rows(const ConvolutionShape& shape, const BandedConvolution::Band& band,
                    const Convolution::Operands& operands);

}  // namespace kerf::kernels

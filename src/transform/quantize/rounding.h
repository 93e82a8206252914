#pragma once

#include <cstddef>
#include <span>

#include "kerf/tensor.h"

/// The loops over a layer's weights. They take a row for each output channel, in which each input
/// channel has `taps` neighbouring weights.
namespace kerf::quantizer {

/// The largest magnitude in a row. It is infinite if there is a NaN.
float largest_magnitude(std::span<const float> row);

/// The same of the sums of two weights that x86's `pmaddubsw` multiplies together: those of
/// neighbouring input channels, with the channels last.
float largest_pair(std::span<const float> row, size_t taps);

/// Codes of int8, or of uint8 around 128, with one of the `scales` for each row or one for all.
///
/// Neighbouring pixels are alike, and most activations have a mean, so the errors of the weights
/// add up. Each is therefore rounded up or down so that they cancel, within each input channel's
/// taps and then within the row.
Tensor balanced_codes(const Tensor& rows, std::span<const float> scales, size_t taps,
                      ElementType type);

}  // namespace kerf::quantizer

#pragma once

#include <cstddef>

namespace kerf::kernels {

/// out = in * cosines + [-second half, first half] * sines, where all have 2 * `half` floats.
/// `out` may be `in`.
void rotate_halves(const float* in, const float* cosines, const float* sines, float* out,
                   size_t half);

}  // namespace kerf::kernels

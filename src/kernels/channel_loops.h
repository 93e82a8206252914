#pragma once

#include <cstddef>
#include <span>

#include "kernels/activation.h"
#include "kernels/window.h"

namespace kerf::kernels {

/// out = f(pixel * scale + shift), with a scale and a shift for each channel. `shift` may be null.
void scale_pixels(std::span<const float* const> pixels, size_t channels, const float* scale,
                  const float* shift, const Activation& activation, Pixels<float> out);

/// Pixels are summed in groups of this many, so cutting a call between groups changes no result.
inline constexpr size_t kSummedTogether = 8;

/// Adds `count` pixels to the sums of their channels.
void add_pixels(Pixels<const float> pixels, size_t count, size_t channels, float* sums);

}  // namespace kerf::kernels

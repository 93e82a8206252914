#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/gemm_tile.h"

/// Products of bfloat16 numbers with float32 sums, on the tiles and panels of the float product.
/// Where that has a float, this has a *pair* of neighbours along the depth, the first in the low
/// half.
namespace kerf::kernels {

/// Whether the instruction set in use has such products on this processor. The functions below need
/// that on AVX-512 and NEON. Elsewhere they emulate them, slowly.
bool has_bfloat16_products();

/// Rounds `taps` runs, each `offset` after its pointer, to the nearest, and writes them one after
/// the other. It may write up to a vector's lanes beyond them, and fills an odd pair with zero.
void round_runs(const float* const* runs, size_t taps, size_t offset, size_t run, uint16_t* out);

/// Rounds two lines of whole vectors into one of pairs. A `second` that is null stands for zeros.
void pair_lines(const float* first, const float* second, size_t width, float* pairs);

/// The product's rows and its panel hold pairs, and its `run` counts those.
void multiply_pair_panel(const PanelProduct& product);

}  // namespace kerf::kernels

#pragma once

#include <cstddef>

#include "kernels/activation.h"

namespace kerf::kernels {

/// Six rows give even two vectors of columns enough independent sums to keep both multiply-add
/// units busy, and their pointers still fit the general registers.
inline constexpr size_t kTileRows = 6;

struct VectorUnit {
  /// Floats in a vector.
  size_t lanes;
  /// The columns of a full tile: as many vectors as leave registers for the operands.
  size_t panel_width;
  const char* instruction_set;
};

/// The instruction set that run-time dispatch picks on this processor.
VectorUnit vector_unit();

/// The product of some rows with one panel of a packed matrix.
///
/// A row need not be contiguous: it is `taps` runs of floats, each found through a pointer. That
/// is how a convolution is multiplied without copying its windows.
struct PanelProduct {
  /// Row r's run t starts at `pointers[r * pointers_per_row + t] + offset`.
  const float* const* pointers;
  size_t pointers_per_row;
  size_t offset;
  size_t rows;
  size_t taps;
  size_t run;
  /// Unless it is null, a run's floats are scattered: the k-th lies `scatter[k]` after its pointer.
  const size_t* scatter;

  /// `taps * run` lines, each of `columns` floats padded to whole vectors.
  const float* panel;
  size_t columns;

  float* out;
  size_t out_stride;
  /// A long sum is taken in slices. The first starts from the bias, and the others from `out`.
  bool is_first;
  /// The last applies the rest of the epilogue.
  bool is_last;
  Epilogue epilogue;

  /// Memory that is fetched into the cache bit by bit meanwhile: the panel that comes next.
  const void* upcoming;
  size_t upcoming_bytes;
};

void multiply_panel(const PanelProduct& product);

}  // namespace kerf::kernels

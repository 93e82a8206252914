#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/window.h"

/// Exact products of 8-bit numbers, on the tiles and panels of the float product. A lane multiplies
/// a *word* of the left-hand row, which holds several neighbours, with as many int8 weights.
namespace kerf::kernels {

/// Rows and panels are padded to a multiple of this depth.
inline constexpr size_t kIntegerStep = 4;

struct IntegerUnit {
  /// 4 bytes where the processor has a dot product of those, and else 2 numbers of 16 bits.
  size_t word_depth;
  /// What is taken from each unsigned code of a row: 128 if the processor wants them signed.
  int32_t row_offset;

  size_t row_bytes(size_t padded_depth) const { return padded_depth / word_depth * 4; }
};

/// The arithmetic that run-time dispatch picks on this processor.
IntegerUnit integer_unit();

/// Some windows of a channels-last image of codes, which become the rows of a product.
struct CodeWindows {
  const Window& window;
  /// It starts at the first of the channels.
  Pixels<const uint8_t> image;
  size_t channels;
  /// As in Coding. The padding has the zero point.
  uint8_t flip;
  uint8_t zero;
  size_t first;
  size_t count;
};

/// Writes each window, tap by tap, as a row of words of `padded_depth`. Unless `row_sums` is null,
/// it takes the sum of each row's numbers.
void encode_windows(const CodeWindows& windows, size_t padded_depth, void* rows, int32_t* row_sums);

/// The product of some rows with one panel.
struct IntegerProduct {
  /// From encode_windows().
  const void* words;
  size_t rows;
  size_t padded_depth;

  /// A line for each word of a row. It has each column's weights together, and is padded to whole
  /// vectors. So is all else that has columns.
  const int8_t* panel;
  size_t columns;

  /// What each column's sums start from.
  const int32_t* offsets;
  int32_t* sums;
  size_t sums_stride;

  /// As in PanelProduct.
  const void* upcoming;
  size_t upcoming_bytes;
};

/// The sums wrap around.
void multiply_integer_panel(const IntegerProduct& product);

/// Takes `row_sums[row] * zeros[column]` from each of the product's sums.
void subtract_weight_zeros(const IntegerProduct& product, const int32_t* row_sums,
                           const int32_t* zeros);

}  // namespace kerf::kernels

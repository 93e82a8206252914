#include "kernels/packing.h"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <vector>

#include "base/arithmetic.h"
#include "kernels/bfloat16_tile.h"
#include "kernels/gemm_tile.h"
#include "kernels/transpose.h"

namespace kerf::kernels {
namespace {

/// Packs the lines of the panel from `first` up to `last` of each tap.
template <typename Element>
void pack_lines(const MatrixView& matrix, const char* source, size_t columns, size_t width,
                size_t first, size_t last, Element* panel) {
  for (size_t tap = 0; tap < matrix.taps; ++tap) {
    const char* in =
        source + (tap * matrix.tap_stride + first * matrix.run_stride) * sizeof(Element);
    Element* const lines = panel + (tap * matrix.run + first) * width;
    const bool transposes =
        sizeof(Element) == sizeof(float) && matrix.column_stride != 1 && matrix.run_stride == 1;
    if (transposes) transpose_words(in, matrix.column_stride, lines, width, columns, last - first);
    for (size_t k = 0; k < last - first; ++k, in += matrix.run_stride * sizeof(Element)) {
      Element* const line = lines + k * width;
      if (matrix.column_stride == 1) {
        std::memcpy(line, in, columns * sizeof(Element));
      } else if (!transposes) {
        for (size_t column = 0; column < columns; ++column) {
          std::memcpy(line + column, in + column * matrix.column_stride * sizeof(Element),
                      sizeof(Element));
        }
      }
      std::fill(line + columns, line + width, Element{0});
    }
  }
}

}  // namespace

size_t packed_size(const MatrixView& matrix) {
  return checked_multiply(round_up(matrix.columns, vector_unit().lanes), matrix.depth());
}

void pack(const MatrixView& matrix, const void* source, float* packed) {
  pack(matrix, sizeof(float), source, packed, [] {});
}

void pack(const MatrixView& matrix, size_t element_bytes, const void* source, void* packed,
          FunctionRef<void()> after_piece) {
  constexpr size_t kBandsPerPiece = 1024;
  // A band of lines at a time, so that the source's cache lines are used up while they are near.
  constexpr size_t kBandLines = 16;
  const VectorUnit unit = vector_unit();
  const auto pack_band = [&](size_t column, size_t first) {
    const size_t columns = std::min(unit.panel_width, matrix.columns - column);
    const auto pack_into = [&](auto* panels) {
      pack_lines(matrix,
                 static_cast<const char*>(source) + column * matrix.column_stride * element_bytes,
                 columns, round_up(columns, unit.lanes), first,
                 std::min(first + kBandLines, matrix.run), panels + column * matrix.depth());
    };
    if (element_bytes == sizeof(float)) {
      pack_into(static_cast<float*>(packed));
    } else {
      pack_into(static_cast<uint16_t*>(packed));
    }
  };
  const size_t panels = ceil_divide(matrix.columns, unit.panel_width);
  const size_t bands = ceil_divide(matrix.run, kBandLines);
  for (size_t i = 0; i < panels * bands; ++i) {
    if (i % kBandsPerPiece == kBandsPerPiece - 1) after_piece();
    if (matrix.column_stride == 1) {
      pack_band(i % panels * unit.panel_width, i / panels * kBandLines);
    } else {
      pack_band(i / bands * unit.panel_width, i % bands * kBandLines);
    }
  }
}

size_t packed_pair_count(const MatrixView& matrix) {
  return checked_multiply(round_up(matrix.columns, vector_unit().lanes),
                          ceil_divide(matrix.depth(), size_t{2}));
}

void pack_pairs(const MatrixView& matrix, const void* source, void* packed) {
  const VectorUnit unit = vector_unit();
  const size_t depth = matrix.depth();
  std::vector<float> lines(checked_multiply(depth, unit.panel_width));
  auto* pairs = static_cast<float*>(packed);
  for (size_t column = 0; column < matrix.columns; column += unit.panel_width) {
    MatrixView panel = matrix;
    panel.columns = std::min(unit.panel_width, matrix.columns - column);
    pack(panel, static_cast<const char*>(source) + column * matrix.column_stride * sizeof(float),
         lines.data());
    const size_t width = round_up(panel.columns, unit.lanes);
    for (size_t k = 0; k < depth; k += 2, pairs += width)
      pair_lines(&lines[k * width], k + 1 < depth ? &lines[(k + 1) * width] : nullptr, width,
                 pairs);
  }
}

}  // namespace kerf::kernels

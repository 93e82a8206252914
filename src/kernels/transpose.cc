#include "kernels/transpose.h"

#include <algorithm>
#include <cstdint>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/transpose.cc"
#include <hwy/foreach_target.h>

#include "kernels/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kerf::kernels::HWY_NAMESPACE {

constexpr size_t kWord = 4;

/// Pitches count bytes.
HWY_INLINE void transpose_plainly(const uint8_t* in, size_t in_pitch, uint8_t* out,
                                  size_t out_pitch, size_t rows, size_t columns) {
  for (size_t row = 0; row < rows; ++row) {
    for (size_t column = 0; column < columns; ++column) {
      std::memcpy(out + column * out_pitch + row * kWord, in + row * in_pitch + column * kWord,
                  kWord);
    }
  }
}

HWY_INLINE void transpose_4x4(const uint8_t* in, size_t in_pitch, uint8_t* out, size_t out_pitch) {
#if HWY_TARGET == HWY_SCALAR
  transpose_plainly(in, in_pitch, out, out_pitch, 4, 4);
#else
  const hn::FixedTag<uint8_t, 16> bytes;
  const hn::FixedTag<uint32_t, 4> words;
  hn::Vec<decltype(words)> rows[4];
  KERF_UNROLL
  for (size_t i = 0; i < 4; ++i) {
    rows[i] = hn::BitCast(words, hn::LoadU(bytes, in + i * in_pitch));
  }
  // Two perfect shuffles transpose four rows.
  KERF_UNROLL
  for (int round = 0; round < 2; ++round) {
    const auto first = hn::InterleaveLower(words, rows[0], rows[2]);
    const auto second = hn::InterleaveUpper(words, rows[0], rows[2]);
    rows[2] = hn::InterleaveLower(words, rows[1], rows[3]);
    rows[3] = hn::InterleaveUpper(words, rows[1], rows[3]);
    rows[0] = first;
    rows[1] = second;
  }
  KERF_UNROLL
  for (size_t i = 0; i < 4; ++i) {
    hn::StoreU(hn::BitCast(bytes, rows[i]), bytes, out + i * out_pitch);
  }
#endif
}

void transpose_blocks(const uint8_t* in, size_t in_pitch, uint8_t* out, size_t out_pitch,
                      size_t rows, size_t columns) {
  // A band of 16 rows fills whole cache lines of the output.
  constexpr size_t kBandRows = 16;
  const size_t whole_rows = rows / 4 * 4;
  const size_t whole_columns = columns / 4 * 4;
  for (size_t band = 0; band < whole_rows; band += kBandRows) {
    const size_t band_end = std::min(band + kBandRows, whole_rows);
    for (size_t column = 0; column < whole_columns; column += 4) {
      for (size_t row = band; row < band_end; row += 4) {
        transpose_4x4(in + row * in_pitch + column * kWord, in_pitch,
                      out + column * out_pitch + row * kWord, out_pitch);
      }
    }
    transpose_plainly(in + band * in_pitch + whole_columns * kWord, in_pitch,
                      out + whole_columns * out_pitch + band * kWord, out_pitch, band_end - band,
                      columns - whole_columns);
  }
  transpose_plainly(in + whole_rows * in_pitch, in_pitch, out + whole_rows * kWord, out_pitch,
                    rows - whole_rows, columns);
}

}  // namespace kerf::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kerf::kernels {

HWY_EXPORT(transpose_blocks);

void transpose_words(const void* in, size_t in_stride, void* out, size_t out_stride, size_t rows,
                     size_t columns) {
  HWY_DYNAMIC_DISPATCH(transpose_blocks)(static_cast<const uint8_t*>(in), in_stride * 4,
                                         static_cast<uint8_t*>(out), out_stride * 4, rows, columns);
}

}  // namespace kerf::kernels
#endif

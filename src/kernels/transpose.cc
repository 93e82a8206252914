#include "kernels/transpose.h"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/transpose.cc"
#include <hwy/foreach_target.h>

#include "kernels/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kerf::kernels::HWY_NAMESPACE {
namespace {

constexpr size_t kWord = 4;

/// A matrix of words, and where its transpose goes. Pitches count bytes.
struct Matrix {
  const uint8_t* in;
  size_t in_pitch;
  uint8_t* out;
  size_t out_pitch;
  size_t rows;
  size_t columns;

  const uint8_t* source(size_t row, size_t column) const {
    return in + row * in_pitch + column * kWord;
  }
  uint8_t* destination(size_t row, size_t column) const {
    return out + column * out_pitch + row * kWord;
  }
};

HWY_INLINE void transpose_plainly(const Matrix& matrix) {
  for (size_t row = 0; row < matrix.rows; ++row) {
    for (size_t column = 0; column < matrix.columns; ++column)
      std::memcpy(matrix.destination(row, column), matrix.source(row, column), kWord);
  }
}

#if HWY_TARGET != HWY_SCALAR

template <size_t kCount>
using Words = hn::FixedTag<uint32_t, kCount>;

template <size_t kCount>
HWY_INLINE auto load_words(const uint8_t* from) {
  return hn::BitCast(Words<kCount>(), hn::LoadU(hn::FixedTag<uint8_t, kCount * kWord>(), from));
}

template <size_t kCount>
HWY_INLINE void store_words(hn::Vec<Words<kCount>> words, uint8_t* to) {
  const hn::FixedTag<uint8_t, kCount * kWord> bytes;
  hn::StoreU(hn::BitCast(bytes, words), bytes, to);
}

/// Four words from each of every fourth row.
template <size_t kCount>
HWY_INLINE auto load_quartets(const uint8_t* from, size_t pitch) {
  if constexpr (kCount == 4) {
    return load_words<4>(from);
  } else {
    return hn::Combine(Words<kCount>(), load_quartets<kCount / 2>(from + kCount / 2 * pitch, pitch),
                       load_quartets<kCount / 2>(from, pitch));
  }
}

/// Transposes `kRows` rows by four columns. The loads do the moves between a vector's quartets, and
/// two perfect shuffles those within.
template <size_t kRows>
HWY_INLINE void transpose_strip(const Matrix& matrix, size_t row, size_t column) {
  const Words<kRows> words;
  hn::Vec<Words<kRows>> lines[4];
  KERF_UNROLL
  for (size_t i = 0; i < 4; ++i)
    lines[i] = load_quartets<kRows>(matrix.source(row + i, column), matrix.in_pitch);
  KERF_UNROLL
  for (int round = 0; round < 2; ++round) {
    const auto first = hn::InterleaveLower(words, lines[0], lines[2]);
    const auto second = hn::InterleaveUpper(words, lines[0], lines[2]);
    lines[2] = hn::InterleaveLower(words, lines[1], lines[3]);
    lines[3] = hn::InterleaveUpper(words, lines[1], lines[3]);
    lines[0] = first;
    lines[1] = second;
  }
  KERF_UNROLL
  for (size_t i = 0; i < 4; ++i) store_words<kRows>(lines[i], matrix.destination(row, column + i));
}

/// Calls `visit(start)` for pieces of `size` that cover `count`. The last overlaps the one before.
template <typename Visitor>
HWY_INLINE void for_pieces(size_t count, size_t size, const Visitor& visit) {
  for (size_t start = 0; start < count; start += size) visit(std::min(start, count - size));
}

template <size_t kRows>
HWY_INLINE void transpose_strips(const Matrix& matrix) {
  if constexpr (kRows > 4) {
    if (matrix.rows < kRows) return transpose_strips<kRows / 2>(matrix);
  }
  for_pieces(matrix.rows, kRows, [&](size_t row) KERF_LAMBDA {
    for_pieces(matrix.columns, 4,
               [&](size_t column) KERF_LAMBDA { transpose_strip<kRows>(matrix, row, column); });
  });
}

/// Two or three rows, as in a colour image or a channel shuffle, become one run.
HWY_INLINE void interleave(const Matrix& matrix) {
  const Words<kLanes> words;
  for_pieces(matrix.columns, kLanes, [&](size_t column) KERF_LAMBDA {
    const auto line = [&](size_t row)
                          KERF_LAMBDA { return load_words<kLanes>(matrix.source(row, column)); };
    auto* const out = reinterpret_cast<uint32_t*>(matrix.destination(0, column));
    if (matrix.rows == 2) {
      hn::StoreInterleaved2(line(0), line(1), words, out);
    } else {
      hn::StoreInterleaved3(line(0), line(1), line(2), words, out);
    }
  });
}

HWY_INLINE void deinterleave(const Matrix& matrix) {
  const Words<kLanes> words;
  for_pieces(matrix.rows, kLanes, [&](size_t row) KERF_LAMBDA {
    const auto* const in = reinterpret_cast<const uint32_t*>(matrix.source(row, 0));
    hn::Vec<Words<kLanes>> lines[3];
    if (matrix.columns == 2) {
      hn::LoadInterleaved2(words, in, lines[0], lines[1]);
    } else {
      hn::LoadInterleaved3(words, in, lines[0], lines[1], lines[2]);
      store_words<kLanes>(lines[2], matrix.destination(row, 2));
    }
    store_words<kLanes>(lines[0], matrix.destination(row, 0));
    store_words<kLanes>(lines[1], matrix.destination(row, 1));
  });
}

/// Whether pairs or triples of aligned words follow each other without gaps.
HWY_INLINE bool is_interleaved(const uint8_t* data, size_t pitch, size_t words) {
  return words > 1 && words < 4 && pitch == words * kWord &&
         reinterpret_cast<uintptr_t>(data) % kWord == 0;
}

#endif

}  // namespace

void transpose_blocks(const uint8_t* in, size_t in_pitch, uint8_t* out, size_t out_pitch,
                      size_t rows, size_t columns, const Series& series) {
  const auto for_each = [&](const auto& transpose) KERF_LAMBDA {
    for (int64_t i = 0; std::cmp_less(i, series.count); ++i) {
      transpose(Matrix{in + i * series.in_spacing * int64_t{kWord}, in_pitch,
                       out + i * series.out_spacing * int64_t{kWord}, out_pitch, rows, columns});
    }
  };
#if HWY_TARGET != HWY_SCALAR
  if (rows >= 4 && columns >= 4)
    return for_each([](const Matrix& matrix) KERF_LAMBDA { transpose_strips<kLanes>(matrix); });
  if (columns >= kLanes && is_interleaved(out, out_pitch, rows))
    return for_each([](const Matrix& matrix) KERF_LAMBDA { interleave(matrix); });
  if (rows >= kLanes && is_interleaved(in, in_pitch, columns))
    return for_each([](const Matrix& matrix) KERF_LAMBDA { deinterleave(matrix); });
#endif
  for_each([](const Matrix& matrix) KERF_LAMBDA { transpose_plainly(matrix); });
}

}  // namespace kerf::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kerf::kernels {

HWY_EXPORT(transpose_blocks);

void transpose_words(const void* in, size_t in_stride, void* out, size_t out_stride, size_t rows,
                     size_t columns, const Series& series) {
  HWY_DYNAMIC_DISPATCH(transpose_blocks)(static_cast<const uint8_t*>(in), in_stride * 4,
                                         static_cast<uint8_t*>(out), out_stride * 4, rows, columns,
                                         series);
}

}  // namespace kerf::kernels
#endif

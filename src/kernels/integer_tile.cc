#include "kernels/integer_tile.h"

#include <algorithm>
#include <cstring>
#include <type_traits>

#include "base/system.h"
#include "kernels/codes.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/integer_tile.cc"
#include <hwy/foreach_target.h>

#include "kernels/tiles-inl.h"

#undef KERF_HAS_VECTORS
#define KERF_HAS_VECTORS (HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128)

HWY_BEFORE_NAMESPACE();
namespace kerf::kernels::HWY_NAMESPACE {

using Integers = hn::Rebind<int32_t, Floats>;
using Words = hn::Vec<Integers>;

#if KERF_HAS_VECTORS
/// Two products of 16 bits in each lane. x86 could multiply bytes, but would saturate their sum.
struct Pairs {
  using Element = int16_t;
  static constexpr int32_t kRowOffset = 0;

  static HWY_INLINE Words load_weights(const int8_t* from) {
    const hn::Repartition<int16_t, Integers> halves;
    const auto bytes = hn::LoadU(hn::Rebind<int8_t, decltype(halves)>(), from);
    return hn::BitCast(Integers(), hn::PromoteTo(halves, bytes));
  }

  /// Each sum is pinned to its register, or the compiler would reorder the additions, and spill.
  static HWY_INLINE void add_products(Words row, Words weights, Words& sum) {
#if HWY_ARCH_X86
    Words products;
    asm("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0"
        : "+v"(sum.raw), "=&v"(products.raw)
        : "v"(row.raw), "v"(weights.raw));
#else
    const int16x8_t a = vreinterpretq_s16_s32(row.raw);
    const int16x8_t b = vreinterpretq_s16_s32(weights.raw);
    sum =
        sum + Words(vpaddq_s32(vmull_s16(vget_low_s16(a), vget_low_s16(b)), vmull_high_s16(a, b)));
#endif
  }
};
#endif

/// Four products of bytes in each lane. Highway lacks these instructions, and a function with a
/// target of its own could not be inlined into the tiles, so they are spelled out.
struct Quads {
  using Element = uint8_t;
  static constexpr int32_t kRowOffset = KERF_HAS_VECTORS && HWY_ARCH_ARM ? kSignBit : 0;

  static HWY_INLINE Words load_weights(const int8_t* from) {
    return hn::LoadU(Integers(), reinterpret_cast<const int32_t*>(from));
  }

  static HWY_INLINE void add_products(Words row, Words weights, Words& sum) {
#if HWY_TARGET == HWY_AVX3
    asm("vpdpbusd %2, %1, %0" : "+v"(sum.raw) : "v"(row.raw), "v"(weights.raw));
#elif KERF_HAS_VECTORS && defined(__ARM_FEATURE_DOTPROD)
    asm("sdot %0.4s, %1.16b, %2.16b" : "+w"(sum.raw) : "w"(row.raw), "w"(weights.raw));
#elif KERF_HAS_VECTORS && HWY_ARCH_ARM
    asm(".arch armv8.2-a+dotprod\n\tsdot %0.4s, %1.16b, %2.16b"
        : "+w"(sum.raw)
        : "w"(row.raw), "w"(weights.raw));
#else
    KERF_UNROLL
    for (int shift = 0; shift < 32; shift += 8) {
      const Words code = hn::And(hn::ShiftRightSame(row, shift), hn::Set(Integers(), UINT8_MAX));
      sum = sum + code * hn::ShiftRight<24>(hn::ShiftLeftSame(weights, 24 - shift));
    }
#endif
  }
};

/// Calls `visit` with the arithmetic that this processor has.
template <typename Visitor>
HWY_INLINE auto with_arithmetic(const Visitor& visit) {
#if !KERF_HAS_VECTORS
  return visit(Quads());
#elif HWY_TARGET == HWY_AVX2
  return visit(Pairs());
#else
  return has_byte_dot_product() ? visit(Quads()) : visit(Pairs());
#endif
}

template <typename Arithmetic>
constexpr size_t kWordDepth = sizeof(int32_t) / sizeof(typename Arithmetic::Element);

IntegerUnit describe_integer_unit() {
  return with_arithmetic([]<typename Arithmetic>(Arithmetic) {
    return IntegerUnit{.word_depth = kWordDepth<Arithmetic>, .row_offset = Arithmetic::kRowOffset};
  });
}

/// Short runs take shorter vectors, and a last one is moved back over what is already done.
template <typename Element, size_t kCount = hn::MaxLanes(hn::ScalableTag<Element>())>
HWY_INLINE void encode_run(const uint8_t* in, uint8_t flip, Element* out, size_t count) {
  constexpr size_t kLeastCount = 8;
  if constexpr (kCount < kLeastCount) {
    for (size_t i = 0; i < count; ++i) out[i] = static_cast<Element>(in[i] ^ flip);
  } else if (count < kCount) {
    encode_run<Element, kCount / 2>(in, flip, out, count);
  } else {
    const hn::CappedTag<Element, kCount> elements;
    const hn::Rebind<uint8_t, decltype(elements)> bytes;
    const auto encode = [&](size_t at) KERF_LAMBDA {
      const auto codes = hn::Xor(hn::LoadU(bytes, in + at), hn::Set(bytes, flip));
      if constexpr (std::is_same_v<Element, uint8_t>) {
        hn::StoreU(codes, elements, out + at);
      } else {
        hn::StoreU(hn::PromoteTo(elements, codes), elements, out + at);
      }
    };
    for (size_t done = 0; done + kCount < count; done += kCount) encode(done);
    encode(count - kCount);
  }
}

/// Writes one row of taps of `pixels` neighbouring windows. `line` is null in the padding.
template <typename Element>
HWY_NOINLINE void encode_taps(const WindowAxis width, const Pixels<const uint8_t> line,
                              size_t channels, uint8_t flip, Element zero, int64_t first_x,
                              size_t pixels, Pixels<Element> rows) {
  const size_t length = static_cast<size_t>(width.kernel) * channels;
  const bool are_taps_adjacent = line.data && width.dilation == 1 && line.stride == channels;
  for (size_t pixel = 0; pixel < pixels; ++pixel) {
    int64_t source = width.source(first_x + static_cast<int64_t>(pixel), 0);
    Element* out = rows.at(static_cast<int64_t>(pixel));
    if (are_taps_adjacent && source >= 0 && source + width.kernel <= width.input) {
      encode_run(line.at(source), flip, out, length);
      continue;
    }
    for (int64_t tap = 0; tap < width.kernel; ++tap, source += width.dilation, out += channels) {
      if (line.data && width.contains(source)) {
        encode_run(line.at(source), flip, out, channels);
      } else {
        std::fill_n(out, channels, zero);
      }
    }
  }
}

/// The sum of bytes, each of them flipped.
HWY_INLINE uint32_t sum_bytes(const uint8_t* bytes, size_t count, uint8_t flip) {
  size_t done = 0;
  uint64_t total = 0;
#if KERF_HAS_VECTORS
  const hn::ScalableTag<uint8_t> tag;
  const hn::ScalableTag<uint64_t> wide;
  auto sums = hn::Zero(wide);
  for (; done + hn::MaxLanes(tag) <= count; done += hn::MaxLanes(tag))
    sums = sums + hn::SumsOf8(hn::Xor(hn::LoadU(tag, bytes + done), hn::Set(tag, flip)));
  total = hn::GetLane(hn::SumOfLanes(wide, sums));
#endif
  for (; done < count; ++done) total += static_cast<uint8_t>(bytes[done] ^ flip);
  return static_cast<uint32_t>(total);
}

template <typename Arithmetic>
HWY_NOINLINE void encode_rows(const CodeWindows& windows, size_t padded_depth, void* words,
                              int32_t* row_sums) {
  using Element = typename Arithmetic::Element;
  constexpr auto kOffset = static_cast<uint8_t>(Arithmetic::kRowOffset);
  const Window& window = windows.window;
  const Pixels<Element> rows{static_cast<Element*>(words), padded_depth};
  const size_t line_length = static_cast<size_t>(window.width.kernel) * windows.channels;
  const auto encode_part = [&](Window::Row row, int64_t x, size_t pixels, size_t done) {
    Element* out = rows.at(static_cast<int64_t>(done));
    for (int64_t z = 0; z < window.depth.kernel; ++z) {
      for (int64_t y = 0; y < window.height.kernel; ++y, out += line_length) {
        const int64_t start = window.source_row(row, z, y);
        encode_taps<Element>(window.width,
                             {start < 0 ? nullptr : windows.image.at(start), windows.image.stride},
                             windows.channels, windows.flip ^ kOffset, windows.zero ^ kOffset, x,
                             pixels, {out, padded_depth});
      }
    }
  };
  for_row_parts(window, windows.first, windows.count, windows.count, encode_part);
  const size_t depth = window.taps() * windows.channels;
  for (size_t row = 0; row_sums && row < windows.count; ++row) {
    const auto* bytes = reinterpret_cast<const uint8_t*>(rows.at(static_cast<int64_t>(row)));
    row_sums[row] =
        static_cast<int32_t>(sum_bytes(bytes, depth * sizeof(Element), kOffset) - depth * kOffset);
  }
}

void encode_window_rows(const CodeWindows& windows, size_t padded_depth, void* words,
                        int32_t* row_sums) {
  with_arithmetic([&]<typename Arithmetic>(Arithmetic) {
    encode_rows<Arithmetic>(windows, padded_depth, words, row_sums);
  });
}

template <typename Arithmetic>
struct IntegerTiles {
  template <size_t kRows, size_t kVectors>
  static HWY_NOINLINE void multiply(const IntegerProduct& product, size_t begin, size_t end,
                                    Prefetch prefetch) {
    constexpr size_t kDepth = kWordDepth<Arithmetic>;
    const size_t row_bytes = product.padded_depth / kDepth * sizeof(int32_t);
    for (size_t first = begin; first < end; first += kRows) {
      Words sums[kRows * kVectors];
      KERF_UNROLL
      for (size_t i = 0; i < kRows * kVectors; ++i)
        sums[i] = hn::LoadU(Integers(), product.offsets + i % kVectors * kLanes);

      const int8_t* line = product.panel;
      const char* words = static_cast<const char*>(product.words) + first * row_bytes;
      const auto add_word = [&]() KERF_LAMBDA {
        Words weights[kVectors];
        KERF_UNROLL
        for (size_t v = 0; v < kVectors; ++v, line += kLanes * kDepth)
          weights[v] = Arithmetic::load_weights(line);
        KERF_UNROLL
        for (size_t row = 0; row < kRows; ++row) {
          // AMD's processors repeat a float in the load unit, and an integer in a busy pipe.
          float word = 0;
          std::memcpy(&word, words + row * row_bytes, sizeof(word));
          const Words repeated = hn::BitCast(Integers(), splat(word));
          KERF_UNROLL
          for (size_t v = 0; v < kVectors; ++v)
            Arithmetic::add_products(repeated, weights[v], sums[row * kVectors + v]);
        }
        words += sizeof(int32_t);
      };
      for (size_t steps = product.padded_depth / kIntegerStep; steps > 0; --steps) {
        prefetch.advance();
        add_word();
        if constexpr (kDepth < kIntegerStep) add_word();
      }

      int32_t* const out = product.sums + first * product.sums_stride;
      const size_t stride = product.sums_stride;
      KERF_UNROLL
      for (size_t i = 0; i < kRows * kVectors; ++i)
        hn::StoreU(sums[i], Integers(), out + i / kVectors * stride + i % kVectors * kLanes);
    }
  }
};

void multiply_integer_tiles(const IntegerProduct& product) {
  with_arithmetic([&]<typename Arithmetic>(Arithmetic) HWY_ATTR {
    multiply_in_tiles<IntegerTiles<Arithmetic>>(product, product.padded_depth / kIntegerStep);
  });
}

void subtract_zero_terms(const IntegerProduct& product, const int32_t* row_sums,
                         const int32_t* zeros) {
  for (size_t column = 0; column < product.columns; column += kLanes) {
    const Words zero = hn::LoadU(Integers(), zeros + column);
    for (size_t row = 0; row < product.rows; ++row) {
      int32_t* const sum = product.sums + row * product.sums_stride + column;
      hn::StoreU(hn::LoadU(Integers(), sum) - hn::Set(Integers(), row_sums[row]) * zero, Integers(),
                 sum);
    }
  }
}

}  // namespace kerf::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kerf::kernels {

HWY_EXPORT(describe_integer_unit);
HWY_EXPORT(encode_window_rows);
HWY_EXPORT(multiply_integer_tiles);
HWY_EXPORT(subtract_zero_terms);

IntegerUnit integer_unit() { return HWY_DYNAMIC_DISPATCH(describe_integer_unit)(); }

void encode_windows(const CodeWindows& windows, size_t padded_depth, void* rows,
                    int32_t* row_sums) {
  HWY_DYNAMIC_DISPATCH(encode_window_rows)(windows, padded_depth, rows, row_sums);
}

void multiply_integer_panel(const IntegerProduct& product) {
  HWY_DYNAMIC_DISPATCH(multiply_integer_tiles)(product);
}

void subtract_weight_zeros(const IntegerProduct& product, const int32_t* row_sums,
                           const int32_t* zeros) {
  HWY_DYNAMIC_DISPATCH(subtract_zero_terms)(product, row_sums, zeros);
}

}  // namespace kerf::kernels
#endif

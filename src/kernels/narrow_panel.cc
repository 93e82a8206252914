#include "kernels/narrow_panel.h"

#include <algorithm>
#include <cstdint>
#include <type_traits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/narrow_panel.cc"
#include <hwy/foreach_target.h>

#include "kernels/halves-inl.h"
#include "kernels/tiles-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kerf::kernels::HWY_NAMESPACE {

constexpr size_t kPanelWidth = kTileVectors * kLanes;
/// A row's products go into this many sums for each vector, which keep the multiply-add units busy.
constexpr size_t kRowSums = 4;

/// A single row spends its time waiting for weights, so it fetches them well ahead.
class LineFetcher {
 public:
  HWY_INLINE LineFetcher(const void* lines, size_t line_bytes)
      : ahead_{.address = reinterpret_cast<uintptr_t>(lines) + kDistance,
               .step = std::min(line_bytes, kAlignment)},
        steps_(line_bytes / ahead_.step) {}

  HWY_INLINE void advance() {
    for (size_t i = 0; i < steps_; ++i) ahead_.advance<3>();
  }

 private:
  static constexpr size_t kDistance = 2048;

  Prefetch ahead_;
  size_t steps_;
};

template <typename Loader>
struct HalfPanels {
  static void widen(const Panel& panel, size_t first, size_t count, float* lines) {
    const uint16_t* in = static_cast<const uint16_t*>(panel.lines) + first * panel.width;
    for (float* const end = lines + count * panel.width; lines != end;
         lines += kLanes, in += kLanes)
      store(Loader::load(in), lines);
  }

  static void multiply(const Panel& panel, const float* row, size_t depth, float* out) {
    Vector sums[kRowSums][kTileVectors];
    KERF_UNROLL
    for (size_t i = 0; i < kRowSums * kTileVectors; ++i)
      sums[i % kRowSums][i / kRowSums] = splat(0);
    const auto* line = static_cast<const uint16_t*>(panel.lines);
    LineFetcher fetcher(line, kRowSums * kPanelWidth * sizeof(uint16_t));
    const auto add_line = [&](float factor, Vector* to) KERF_LAMBDA {
      KERF_UNROLL
      for (size_t v = 0; v < kTileVectors; ++v, line += kLanes)
        to[v] = hn::MulAdd(splat(factor), Loader::load(line), to[v]);
    };
    size_t k = 0;
    for (; k + kRowSums <= depth; k += kRowSums) {
      fetcher.advance();
      KERF_UNROLL
      for (size_t i = 0; i < kRowSums; ++i) add_line(row[k + i], sums[i]);
    }
    for (; k < depth; ++k) add_line(row[k], sums[0]);
    KERF_UNROLL
    for (size_t v = 0; v < kTileVectors; ++v) {
      const Vector sum = (sums[0][v] + sums[1][v]) + (sums[2][v] + sums[3][v]);
      store(load(out + v * kLanes) + sum, out + v * kLanes);
    }
  }
};

template <int kBits>
class CodePanels {
 public:
  static void widen(const Panel& panel, size_t first, size_t count, float* lines) {
    const size_t width = panel.width;
    const auto* const words = static_cast<const int32_t*>(panel.lines);
    const size_t end = first + count;
    for (size_t k = first; k < end;) {
      const size_t block = k / panel.format.block;
      const size_t block_end = std::min((block + 1) * panel.format.block, end);
      for (size_t column = 0; column < width; column += kLanes) {
        const Vector scale = load(panel.scales + block * width + column);
        const Vector zero = zero_at(panel, block * width + column);
        for (size_t line = k; line < block_end;) {
          const size_t word_end = std::min((line / kPerWord + 1) * kPerWord, block_end);
          auto word =
              hn::ShiftRightSame(hn::LoadU(Words(), words + line / kPerWord * width + column),
                                 static_cast<int>(line % kPerWord) * kBits);
          for (; line < word_end; ++line, word = hn::ShiftRight<kBits>(word))
            store((masked(word, kMask) - zero) * scale, lines + (line - first) * width + column);
        }
      }
      k = block_end;
    }
  }

  /// A block adds `scale * (sum(x * code) - zero * sum(x))`. To save shifts, neighbouring codes are
  /// masked where they lie, and each place has a sum of its own, which is scaled back at the end.
  static void multiply(const Panel& panel, const float* row, size_t depth, float* out) {
    constexpr size_t kPlaces = std::min(kRowSums, kPerWord / 2);
    const size_t block = panel.format.block;
    const auto* line = static_cast<const int32_t*>(panel.lines);
    LineFetcher fetcher(line, kPanelWidth * sizeof(int32_t));
    for (size_t first = 0, parameter = 0; first < depth; first += block, parameter += kPanelWidth) {
      Vector sums[kPlaces][kTileVectors];
      KERF_UNROLL
      for (size_t i = 0; i < kPlaces * kTileVectors; ++i) sums[i % kPlaces][i / kPlaces] = splat(0);
      for (const float* x = row + first; x != row + first + block; x += kPerWord) {
        fetcher.advance();
        KERF_UNROLL
        for (size_t v = 0; v < kTileVectors; ++v, line += kLanes) {
          auto word = hn::LoadU(Words(), line);
          KERF_UNROLL
          for (size_t i = 0; i < kPerWord; ++i) {
            const size_t place = i % kPlaces;
            if (place == 0 && i > 0) word = hn::ShiftRight<kPlaces * kBits>(word);
            sums[place][v] =
                hn::MulAdd(splat(x[i]), masked(word, kMask << (place * kBits)), sums[place][v]);
          }
        }
      }

      Vector inputs = load(row + first);
      for (size_t k = kLanes; k < block; k += kLanes) inputs = inputs + load(row + first + k);
      inputs = hn::SumOfLanes(Floats(), inputs);
      KERF_UNROLL
      for (size_t v = 0; v < kTileVectors; ++v) {
        Vector sum = sums[kPlaces - 1][v];
        KERF_UNROLL
        for (size_t place = kPlaces - 1; place > 0; --place)
          sum = hn::MulAdd(sum, splat(1.0F / (kMask + 1)), sums[place - 1][v]);
        sum = hn::NegMulAdd(zero_at(panel, parameter + v * kLanes), inputs, sum);
        store(hn::MulAdd(sum, load(panel.scales + parameter + v * kLanes), load(out + v * kLanes)),
              out + v * kLanes);
      }
    }
  }

 private:
  using Words = hn::Rebind<int32_t, Floats>;

  static constexpr size_t kPerWord = 32 / kBits;
  static constexpr int32_t kMask = (1 << kBits) - 1;

  static HWY_INLINE Vector masked(hn::Vec<Words> word, int32_t mask) {
    return hn::ConvertTo(Floats(), hn::And(word, hn::Set(Words(), mask)));
  }

  static HWY_INLINE Vector zero_at(const Panel& panel, size_t offset) {
    return panel.zeros ? load(panel.zeros + offset) : splat(1 << (kBits - 1));
  }
};

/// Calls `visit` with the loops for a type.
template <typename Visitor>
HWY_INLINE void with_panels(ElementType type, const Visitor& visit) {
  switch (type) {
    case ElementType::UInt2: return visit(CodePanels<2>());
    case ElementType::UInt4: return visit(CodePanels<4>());
    case ElementType::UInt8: return visit(CodePanels<8>());
    default: with_loader(type, [&]<typename Loader>(Loader) { visit(HalfPanels<Loader>()); });
  }
}

void widen_panel_lines(const Panel& panel, size_t first, size_t count, float* lines) {
  with_panels(panel.format.type, [&](auto panels) { panels.widen(panel, first, count, lines); });
}

void add_row_product(const Panel& panel, const float* row, size_t depth, float* out) {
  with_panels(panel.format.type, [&](auto panels) { panels.multiply(panel, row, depth, out); });
}

}  // namespace kerf::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kerf::kernels {

HWY_EXPORT(widen_panel_lines);
HWY_EXPORT(add_row_product);

void widen_lines(const Panel& panel, size_t first, size_t count, float* lines) {
  HWY_DYNAMIC_DISPATCH(widen_panel_lines)(panel, first, count, lines);
}

void multiply_row(const Panel& panel, const float* row, size_t depth, const float* bias,
                  float* out) {
  if (bias) {
    std::copy_n(bias, panel.width, out);
  } else {
    std::fill_n(out, panel.width, 0.0F);
  }
  HWY_DYNAMIC_DISPATCH(add_row_product)(panel, row, depth, out);
}

}  // namespace kerf::kernels
#endif

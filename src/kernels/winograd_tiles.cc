#include "kernels/winograd_tiles.h"

#include <algorithm>

#include "kernels/prefetch.h"
#include "kernels/transpose.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/winograd_tiles.cc"
#include <hwy/foreach_target.h>

#include "kernels/epilogue-inl.h"
#include "kernels/halves-inl.h"
#include "kernels/winograd_schemes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kerf::kernels::HWY_NAMESPACE {

constexpr size_t kTileSide = WinogradTiles::kTileSide;
constexpr size_t kTaps = WinogradTiles::kTaps;

template <typename Scheme>
class SchemeTiles {
 public:
  static WinogradTiles steps() {
    return {.side = kSide,
            .bundle_tiles = kBundleTiles,
            .pack = pack,
            .widen = widen,
            .transform = transform,
            .multiply = multiply,
            .finish = finish};
  }

 private:
  static constexpr size_t kSide = Scheme::kSide;
  static constexpr size_t kBundleTiles = (kRegisters - 4) / kSide;
  /// The floats of one row of a bundle, for one vector of channels.
  static constexpr size_t kBundleFloats = kBundleTiles * kSide * kLanes;
  /// What each channel has of that, and the prefetches that keep pace with it.
  static constexpr size_t kChannelBytes = kBundleTiles * kSide * sizeof(float);
  static constexpr size_t kFetches = (kChannelBytes + kAlignment - 1) / kAlignment;
  static constexpr size_t kSumsPerTile = kSide * kTileSide * kLanes;
  static constexpr float kScales[] = {1, Scheme::kTapScale, Scheme::kTapScale * Scheme::kTapScale};

  static void pack(const void* filters, size_t count, size_t channels, float* packed) {
    constexpr size_t kBatch = 16;
    float lines[kBatch * kTaps * kTaps * kLanes] = {};
    for (size_t first = 0; first < channels; first += kBatch) {
      const size_t batch = std::min(kBatch, channels - first);
      transpose_words(static_cast<const char*>(filters) + first * kTaps * kTaps * sizeof(float),
                      channels * kTaps * kTaps, lines, kLanes, count, batch * kTaps * kTaps);
      const float* line = lines;
      for (size_t channel = first; channel < first + batch; ++channel) {
        KERF_UNROLL
        for (size_t tap = 0; tap < kTaps * kTaps; ++tap, line += kLanes) {
          store(load(line) * splat(kScales[tap / kTaps] * kScales[tap % kTaps]),
                packed + ((tap / kTaps * channels + channel) * kTaps + tap % kTaps) * kLanes);
        }
      }
    }
  }

  static void widen(ElementType type, const uint16_t* filter, size_t filter_channels,
                    size_t channels, float* packed) {
    with_loader(type, [&]<typename Loader>(Loader) HWY_ATTR {
      float* out = packed;
      for (size_t row = 0; row < kTaps; ++row) {
        const uint16_t* in = filter + row * filter_channels * kTaps * kLanes;
        for (size_t channel = 0; channel < channels; ++channel) {
          KERF_UNROLL
          for (size_t column = 0; column < kTaps; ++column, in += kLanes, out += kLanes)
            store(Loader::load(in) * splat(kScales[row] * kScales[column]), out);
        }
      }
    });
  }

  static void transform(const float* const* pixels, size_t offset,
                        const WinogradTiles::Slice& slice, size_t tile) {
    const size_t bundle_pitch = ceil_divide(slice.channels, kLanes) * kBundleFloats;
    const size_t row_pitch = ceil_divide(slice.tiles, kBundleTiles) * bundle_pitch;
    float* out =
        slice.values + tile / kBundleTiles * bundle_pitch + tile % kBundleTiles * kSide * kLanes;
    const size_t first_channel = offset + slice.first_channel;
    for_vectors(slice.channels, [&](size_t channel, size_t lanes) KERF_LAMBDA {
      Vector rows[kSide][kSide];
      KERF_UNROLL
      for (size_t x = 0; x < kSide; ++x) {
        Vector column[kSide];
        Vector transformed[kSide];
        KERF_UNROLL
        for (size_t y = 0; y < kSide; ++y)
          column[y] = load(pixels[y * kSide + x] + first_channel + channel, lanes);
        Scheme::inputs(column, transformed);
        KERF_UNROLL
        for (size_t y = 0; y < kSide; ++y) rows[y][x] = transformed[y];
      }
      KERF_UNROLL
      for (size_t y = 0; y < kSide; ++y) {
        Vector transformed[kSide];
        Scheme::inputs(rows[y], transformed);
        KERF_UNROLL
        for (size_t x = 0; x < kSide; ++x) store(transformed[x], out + y * row_pitch + x * kLanes);
      }
      out += kBundleFloats;
    });
  }

  /// One row of one bundle of tiles.
  struct Row {
    const float* inputs;
    /// [channel, column, lane], transformed down the columns but not yet along the row.
    const float* taps;
    size_t channels;
    float* sums;
    bool is_first;
  };

  template <size_t kTiles>
  static HWY_NOINLINE void multiply_row(const Row& row, Prefetch& upcoming) {
    Vector sums[kTiles][kSide];
    KERF_UNROLL
    for (size_t i = 0; i < kTiles * kSide; ++i) sums[i / kSide][i % kSide] = splat(0);
    Prefetch prefetch = upcoming;
    const float* taps = row.taps;
    const float* bundle = row.inputs;
    for (size_t first = 0; first < row.channels; first += kLanes, bundle += kBundleFloats) {
      const float* const end = bundle + std::min(kLanes, row.channels - first);
      // The inputs are read in the order in which they lie, a whole vector of channels at once.
      Prefetch inputs{reinterpret_cast<uintptr_t>(bundle + kBundleFloats),
                      kChannelBytes / kFetches};
      for (const float* in = bundle; in < end; ++in, taps += kTaps * kLanes) {
        KERF_UNROLL
        for (size_t i = 0; i < kFetches; ++i) {
          prefetch.advance();
          inputs.advance<3>();
        }
        Scheme::taps(load(taps), load(taps + kLanes), load(taps + 2 * kLanes),
                     [&](size_t x, Vector factor) KERF_LAMBDA {
                       KERF_UNROLL
                       for (size_t tile = 0; tile < kTiles; ++tile) {
                         sums[tile][x] = hn::MulAdd(splat(in[(tile * kSide + x) * kLanes]), factor,
                                                    sums[tile][x]);
                       }
                     });
      }
    }
    upcoming = prefetch;
    float* const out = row.sums;
    const bool is_first = row.is_first;
    KERF_UNROLL
    for (size_t tile = 0; tile < kTiles; ++tile) {
      Vector columns[kTileSide];
      Scheme::outputs(sums[tile], columns);
      KERF_UNROLL
      for (size_t x = 0; x < kTileSide; ++x) {
        float* const at = out + tile * kSumsPerTile + x * kLanes;
        store(is_first ? columns[x] : columns[x] + load(at), at);
      }
    }
  }

  template <size_t kTiles = kBundleTiles>
  static HWY_INLINE void multiply_bundle(size_t tiles, const Row& row, Prefetch& prefetch) {
    if (tiles >= kTiles) {
      multiply_row<kTiles>(row, prefetch);
    } else if constexpr (kTiles > 1) {
      multiply_bundle<kTiles - 1>(tiles, row, prefetch);
    }
  }

  static void multiply(const WinogradTiles::Product& product) {
    const WinogradTiles::Slice& slice = product.inputs;
    const size_t row_floats = slice.channels * kTaps * kLanes;
    const size_t tap_pitch = product.filter_channels * kTaps * kLanes;
    const float* const taps = product.filter;
    // Both schemes derive the rows from the second on.
    float* const derived = product.derived_rows;
    for (size_t at = 0; at < row_floats; at += kLanes) {
      Scheme::taps(load(taps + at), load(taps + tap_pitch + at), load(taps + 2 * tap_pitch + at),
                   [&](size_t y, Vector value) KERF_LAMBDA {
                     if (Scheme::kPlainTaps[y] < 0)
                       store(value, derived + (y - 1) * row_floats + at);
                   });
    }

    const size_t steps = kSide * ceil_divide(slice.tiles, kBundleTiles) * slice.channels;
    Prefetch prefetch =
        Prefetch::over(product.upcoming.data(), product.upcoming.size_bytes(), kFetches * steps);
    Row row{.inputs = slice.values,
            .taps = nullptr,
            .channels = slice.channels,
            .sums = nullptr,
            .is_first = slice.first_channel == 0};
    for (size_t y = 0; y < kSide; ++y) {
      const int plain = Scheme::kPlainTaps[y];
      row.taps = plain < 0 ? derived + (y - 1) * row_floats
                           : taps + static_cast<size_t>(plain) * tap_pitch;
      for (size_t tile = 0; tile < slice.tiles; tile += kBundleTiles) {
        row.sums = product.sums + tile * kSumsPerTile + y * kTileSide * kLanes;
        multiply_bundle(slice.tiles - tile, row, prefetch);
        row.inputs += ceil_divide(slice.channels, kLanes) * kBundleFloats;
      }
    }
  }

  /// Applies the epilogue to a column of a tile's pixels, and stores it.
  static HWY_INLINE void finish_column(const WinogradTiles::Output& output, size_t top, size_t rows,
                                       Vector bias, Vector (&sums)[kTileSide]) {
    const Epilogue& epilogue = output.epilogue;
    const auto for_pixels = [&](const auto& visit) KERF_LAMBDA {
      KERF_UNROLL
      for (size_t y = 0; y < kTileSide; ++y) {
        if (y < rows) visit(sums[y], top + y * output.image_width);
      }
    };
    const auto add_residual = [&](Vector& sum, size_t pixel) KERF_LAMBDA {
      const float* const at = epilogue.residual + pixel * epilogue.residual_stride;
      sum = sum + load(at, output.channels);
      fetch_following(at);
    };
    KERF_UNROLL
    for (Vector& sum : sums) sum = sum + bias;
    if (epilogue.residual && !epilogue.residual_follows_activation) for_pixels(add_residual);
    if (fits_registers(epilogue.activation)) {
      activate_sums(epilogue.activation, sums);
    } else {
      activate_apart(epilogue.activation, sums);
    }
    if (epilogue.residual && epilogue.residual_follows_activation) for_pixels(add_residual);
    for_pixels([&](Vector& sum, size_t pixel) KERF_LAMBDA {
      float* const at = output.pixels.data + pixel * output.pixels.stride;
      store(sum, at, output.channels);
      fetch_following(at);
    });
  }

  /// The next vector of channels is finished long after this one.
  static HWY_INLINE void fetch_following(const float* at) { __builtin_prefetch(at + kLanes, 0, 2); }

  static HWY_INLINE void activate_apart(const Activation& activation, Vector (&sums)[kTileSide]) {
    float values[kTileSide * kLanes];
    KERF_UNROLL
    for (size_t y = 0; y < kTileSide; ++y) store(sums[y], values + y * kLanes);
    activate(activation, values, values, kTileSide * kLanes);
    KERF_UNROLL
    for (size_t y = 0; y < kTileSide; ++y) sums[y] = load(values + y * kLanes);
  }

  static void finish(const float* sums, std::span<const WinogradTiles::Place> places,
                     const WinogradTiles::Output& shared_output) {
    const WinogradTiles::Output output = shared_output;  // A copy, which no store can alias.
    const Vector bias =
        output.epilogue.bias ? load(output.epilogue.bias, output.channels) : splat(0);
    for (const WinogradTiles::Place place : places) {
      for (size_t x = 0; x < place.columns; ++x) {
        Vector column[kSide];
        Vector pixels[kTileSide];
        KERF_UNROLL
        for (size_t y = 0; y < kSide; ++y) column[y] = load(sums + (y * kTileSide + x) * kLanes);
        Scheme::outputs(column, pixels);
        finish_column(output, place.pixel + x, place.rows, bias, pixels);
      }
      sums += kSumsPerTile;
    }
  }
};

WinogradTiles choose_scheme(int64_t stride) {
  return stride == 1 ? SchemeTiles<DenseScheme>::steps() : SchemeTiles<StridedScheme>::steps();
}

}  // namespace kerf::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kerf::kernels {

HWY_EXPORT(choose_scheme);

WinogradTiles WinogradTiles::of(int64_t stride) {
  return HWY_DYNAMIC_DISPATCH(choose_scheme)(stride);
}

}  // namespace kerf::kernels
#endif

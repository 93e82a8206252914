#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "kerf/element_type.h"
#include "kernels/activation.h"
#include "kernels/window.h"

namespace kerf::kernels {

/// The steps in which a 3x3 filter gives tiles of 4x4 outputs in few multiplications.
///
/// A tile's inputs are transformed into `side` rows of `side` values. Each value is multiplied by
/// one of the transformed filter and summed over the channels, and the sums are transformed into
/// the outputs. The filter is stored at its own size, and its transform is finished in registers:
/// stored, that would take four times the memory, and longer to fetch than to compute.
struct WinogradTiles {
  static constexpr size_t kTileSide = 4;
  static constexpr size_t kTaps = 3;
  static constexpr size_t kMostSide = 9;
  /// The rows of a transformed filter that are not rows of taps.
  static constexpr size_t kMostDerivedRows = 4;

  /// The transformed inputs of some tiles and a slice of the channels, as
  /// [row, bundle of tiles, vector of channels, tile, column, lane].
  struct Slice {
    float* values;
    size_t tiles;
    size_t first_channel;
    size_t channels;
  };

  struct Product {
    Slice inputs;
    /// One vector of output channels from pack(), for `filter_channels` inputs, at the slice's
    /// first.
    const float* filter;
    size_t filter_channels;
    /// Room for kMostDerivedRows rows of the slice's taps.
    float* derived_rows;
    /// [tile, row, output column, lane]. The first slice sets them, and the others add to them.
    float* sums;
    /// Memory that is fetched into the cache bit by bit meanwhile.
    std::span<const std::byte> upcoming;
  };

  /// Where a tile lies in the output. It is smaller than kTileSide at the image's edges.
  struct Place {
    size_t pixel;
    size_t rows;
    size_t columns;
  };

  struct Output {
    /// These two start at the vector of channels.
    Pixels<float> pixels;
    Epilogue epilogue;
    size_t channels;
    size_t image_width;
  };

  /// For a stride of 1 or 2.
  static WinogradTiles of(int64_t stride);

  /// A tile reads this many pixels squared.
  size_t side;
  /// The tiles whose sums fit the registers together.
  size_t bundle_tiles;

  /// Packs up to a vector of filters, each [channel, row, column] at any address, into
  /// [row, channel, column, lane].
  void (*pack)(const void* filters, size_t count, size_t channels, float* packed);
  /// Gives what pack() would of some channels, from float16 or bfloat16 in the same order.
  void (*widen)(ElementType type, const uint16_t* filter, size_t filter_channels, size_t channels,
                float* packed);
  /// Fills in one tile from its pixels, row after row, whose channels start at `offset`.
  void (*transform)(const float* const* pixels, size_t offset, const Slice& slice, size_t tile);
  void (*multiply)(const Product& product);
  void (*finish)(const float* sums, std::span<const Place> places, const Output& output);
};

}  // namespace kerf::kernels

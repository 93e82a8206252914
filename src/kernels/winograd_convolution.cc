#include <algorithm>
#include <cmath>
#include <cstring>
#include <vector>

#include "base/system.h"
#include "kernels/convolution.h"
#include "kernels/gemm_tile.h"
#include "kernels/member_scratch.h"
#include "kernels/winograd_tiles.h"
#include "tensor/types.h"

namespace kerf::kernels {
namespace {

constexpr size_t kTileSide = WinogradTiles::kTileSide;
constexpr size_t kTaps = WinogradTiles::kTaps;
/// The derived rows of a slice of the filter then stay near the first-level cache.
constexpr size_t kSliceChannels = 64;
/// Each block derives those rows anew, so it should have enough tiles for that to cost little.
constexpr size_t kLeastBlockTiles = 28;
constexpr size_t kMostBlockTiles = 64;
constexpr size_t kTasksPerThread = 6;

size_t tiles_along(const WindowAxis& axis) {
  return ceil_divide(static_cast<size_t>(axis.output), kTileSide);
}

size_t tile_count(const Window& window) {
  return static_cast<size_t>(window.batch) * tiles_along(window.height) * tiles_along(window.width);
}

/// A task is a block of tiles by some vectors of one group's output channels.
class WinogradConvolution final : public Convolution {
 public:
  WinogradConvolution(const ConvolutionShape& shape, size_t threads)
      : shape_(shape),
        threads_(threads),
        steps_(WinogradTiles::of(shape.window.width.stride)),
        lanes_(vector_unit().lanes),
        tiles_(tile_count(shape.window)),
        bundles_(ceil_divide(tiles_, steps_.bundle_tiles)),
        channels_(shape.in_channels / shape.groups),
        columns_(shape.out_channels / shape.groups),
        vectors_(ceil_divide(columns_, lanes_)),
        zeros_(shape.in_channels) {
    const size_t fitting = level2_cache_bytes() * 2 / 5 / (tile_floats() * sizeof(float));
    const size_t most_bundles =
        std::clamp(fitting, kLeastBlockTiles, kMostBlockTiles) / steps_.bundle_tiles;
    blocks_ = ceil_divide(bundles_, most_bundles);
    if (blocks_ > 1 && shape.groups == 1) blocks_ = std::min(round_up(blocks_, threads), bundles_);
    // Members that share a block each transform its inputs.
    const size_t pieces = blocks_ * shape.groups;
    shares_ = threads == 1 || pieces >= 2 * threads
                  ? 1
                  : std::min(ceil_divide(threads * kTasksPerThread, pieces), vectors_);
    block_tiles_ = ceil_divide(bundles_, blocks_) * steps_.bundle_tiles;
  }

  std::string filter_layout() const override {
    return fmt::format("filter rows {} groups {} for tiles of {}", lanes_, shape_.groups,
                       steps_.side);
  }

  ElementType filter_type() const override { return shape_.filter_type; }

  size_t packed_filter_size() const override { return shape_.groups * vectors_ * lanes_ * depth(); }

  void pack_filter(const void* filter, void* packed) const override {
    for (size_t vector = 0; vector < shape_.groups * vectors_; ++vector) {
      const size_t column = vector % vectors_ * lanes_;
      const size_t first = vector / vectors_ * columns_ + column;
      const char* in =
          static_cast<const char*>(filter) + first * depth() * element_size(filter_type());
      const size_t count = std::min(lanes_, columns_ - column);
      if (is_narrow()) {
        pack_halves(in, count, static_cast<uint16_t*>(packed) + vector * lanes_ * depth());
      } else {
        steps_.pack(in, count, channels_, static_cast<float*>(packed) + vector * lanes_ * depth());
      }
    }
  }

  size_t scratch_bytes() const override {
    return MemberScratch::total_bytes(member_bytes(), threads_);
  }

  void run(Team& team, const Operands& operands) const override {
    const MemberScratch scratch(operands.scratch, member_bytes(), team.size());
    team.for_each(blocks_ * shape_.groups * shares_, [&](size_t index, size_t member) {
      const size_t piece = index / shares_;
      const size_t share = index % shares_;
      const size_t group = piece % shape_.groups;
      const Block block = block_of(piece / shape_.groups, scratch.part(member));
      const size_t former = scratch.replace(member, piece);
      if (former / shape_.groups != piece / shape_.groups) locate(block, operands.in);
      if (former != piece) transform_inputs(block, group);
      compute(block, group, vectors_ * share / shares_, vectors_ * (share + 1) / shares_, operands);
    });
  }

 private:
  /// Some tiles, and a member's scratch for them.
  struct Block {
    size_t first_tile;
    size_t tiles;
    float* derived_rows;
    /// A slice of a narrow filter.
    float* widened;
    float* sums;
    float* inputs;
    /// Each tile's input pixels, and its place in the output.
    const float** pixels;
    WinogradTiles::Place* places;
  };

  /// A tile's first output pixel.
  struct Corner {
    Window::Row row;
    int64_t x;
  };

  bool is_narrow() const { return shape_.filter_type != ElementType::Float32; }
  size_t vector_bytes() const { return lanes_ * depth() * element_size(filter_type()); }
  size_t depth() const { return channels_ * kTaps * kTaps; }
  size_t tile_floats() const { return steps_.side * steps_.side * round_up(channels_, lanes_); }
  size_t row_floats() const { return kSliceChannels * kTaps * lanes_; }
  size_t derived_floats() const {
    return (WinogradTiles::kMostDerivedRows + (is_narrow() ? kTaps : 0)) * row_floats();
  }
  size_t sums_floats() const { return block_tiles_ * steps_.side * kTileSide * lanes_; }
  size_t member_floats() const {
    return round_up(derived_floats() + sums_floats() + block_tiles_ * tile_floats(), kAlignment);
  }
  size_t tile_pixels() const { return steps_.side * steps_.side; }
  size_t member_bytes() const {
    return member_floats() * sizeof(float) +
           block_tiles_ * (tile_pixels() * sizeof(float*) + sizeof(WinogradTiles::Place));
  }

  /// In the order of WinogradTiles::pack.
  void pack_halves(const char* filters, size_t count, uint16_t* packed) const {
    for (size_t i = 0; i < depth(); ++i) {
      const size_t channel = i / (kTaps * kTaps);
      uint16_t* const line =
          packed + ((i / kTaps % kTaps * channels_ + channel) * kTaps + i % kTaps) * lanes_;
      for (size_t lane = 0; lane < count; ++lane)
        std::memcpy(line + lane, filters + (lane * depth() + i) * sizeof(uint16_t),
                    sizeof(uint16_t));
      std::fill(line + count, line + lanes_, 0);
    }
  }

  Block block_of(size_t number, std::byte* scratch) const {
    const auto start = [&](size_t block) {
      return std::min(bundles_ * block / blocks_ * steps_.bundle_tiles, tiles_);
    };
    auto* const floats = reinterpret_cast<float*>(scratch);
    auto** const pixels = reinterpret_cast<const float**>(floats + member_floats());
    return {
        .first_tile = start(number),
        .tiles = start(number + 1) - start(number),
        .derived_rows = floats,
        .widened = floats + WinogradTiles::kMostDerivedRows * row_floats(),
        .sums = floats + derived_floats(),
        .inputs = floats + derived_floats() + sums_floats(),
        .pixels = pixels,
        .places = reinterpret_cast<WinogradTiles::Place*>(pixels + block_tiles_ * tile_pixels())};
  }

  WinogradTiles::Slice slice_of(const Block& block, size_t first_channel) const {
    const size_t tiles = round_up(block.tiles, steps_.bundle_tiles);
    return {.values = block.inputs + first_channel * tiles * steps_.side * steps_.side,
            .tiles = block.tiles,
            .first_channel = first_channel,
            .channels = std::min(kSliceChannels, channels_ - first_channel)};
  }

  Corner corner_of(size_t tile) const {
    const size_t across = tiles_along(shape_.window.width);
    const size_t down = tiles_along(shape_.window.height);
    return {.row = {.image = static_cast<int64_t>(tile / across / down),
                    .z = 0,
                    .y = static_cast<int64_t>(tile / across % down * kTileSide)},
            .x = static_cast<int64_t>(tile % across * kTileSide)};
  }

  /// Finds the tiles' pixels, which all groups share.
  void locate(const Block& block, const float* in) const {
    const Window& window = shape_.window;
    const WindowAxis width = window.width;
    const Pixels<const float> image{in, shape_.in_stride};
    const auto side = static_cast<int64_t>(steps_.side);
    const float** pixels = block.pixels;
    for (size_t tile = 0; tile < block.tiles; ++tile) {
      const auto [row, left] = corner_of(block.first_tile + tile);
      block.places[tile] = {
          .pixel =
              static_cast<size_t>((row.image * window.height.output + row.y) * width.output + left),
          .rows = std::min(kTileSide, static_cast<size_t>(window.height.output - row.y)),
          .columns = std::min(kTileSide, static_cast<size_t>(width.output - left))};
      const int64_t source = width.source(left, 0);
      const int64_t begin = std::clamp<int64_t>(-source, 0, side);
      const int64_t end = std::clamp(width.input - source, begin, side);
      for (int64_t y = 0; y < side; ++y, pixels += side) {
        const int64_t line = window.source_row(row, 0, y);
        if (line < 0 || end - begin < side) std::fill_n(pixels, side, zeros_.data());
        for (int64_t x = begin; x < end && line >= 0; ++x) pixels[x] = image.at(line + source + x);
      }
    }
  }

  void transform_inputs(const Block& block, size_t group) const {
    for (size_t tile = 0; tile < block.tiles; ++tile) {
      for (size_t first = 0; first < channels_; first += kSliceChannels)
        steps_.transform(block.pixels + tile * tile_pixels(), group * channels_,
                         slice_of(block, first), tile);
    }
  }

  /// The input that the tiles up to this one read ends about here, in floats.
  size_t input_reach(size_t tile) const {
    const WindowAxis& height = shape_.window.height;
    const Window::Row row = corner_of(std::min(tile, tiles_ - 1)).row;
    const int64_t y = std::clamp<int64_t>(height.source(row.y, static_cast<int64_t>(steps_.side)),
                                          0, height.input);
    return static_cast<size_t>((row.image * height.input + y) * shape_.window.width.input) *
           shape_.in_stride;
  }

  /// What to fetch during the products of one of all the groups' vectors: the following vector of
  /// the filter or, while all of that is in the cache, a share of the following block's input.
  std::span<const std::byte> upcoming(const Block& block, size_t vector,
                                      const Operands& operands) const {
    const size_t vectors = shape_.groups * vectors_;
    if (block.first_tile == 0 || vectors * vector_bytes() > level2_cache_bytes() / 4) {
      const size_t size = vector + 1 < vectors ? vector_bytes() : 0;
      return {static_cast<const std::byte*>(operands.filter) + vector * vector_bytes() + size,
              size};
    }
    const size_t last_tile = block.first_tile + block.tiles - 1;
    const size_t reach = input_reach(last_tile);
    const size_t share = (input_reach(last_tile + block.tiles) - reach) / vectors;
    return std::as_bytes(std::span(operands.in + (share == 0 ? 0 : reach + vector * share), share));
  }

  void compute(const Block& block, size_t group, size_t first_vector, size_t end_vector,
               const Operands& operands) const {
    for (size_t index = first_vector; index < end_vector; ++index) {
      const size_t vector = group * vectors_ + index;
      const std::span<const std::byte> next = upcoming(block, vector, operands);
      const size_t per_channel = next.size() / channels_;
      for (size_t first = 0; first < channels_; first += kSliceChannels) {
        const WinogradTiles::Slice slice = slice_of(block, first);
        const size_t start = vector * lanes_ * depth() + first * kTaps * lanes_;
        if (is_narrow()) {
          steps_.widen(filter_type(), static_cast<const uint16_t*>(operands.filter) + start,
                       channels_, slice.channels, block.widened);
        }
        steps_.multiply(
            {.inputs = slice,
             .filter =
                 is_narrow() ? block.widened : static_cast<const float*>(operands.filter) + start,
             .filter_channels = is_narrow() ? slice.channels : channels_,
             .derived_rows = block.derived_rows,
             .sums = block.sums,
             .upcoming = next.subspan(first * per_channel, slice.channels * per_channel)});
      }
      const size_t column = group * columns_ + index * lanes_;
      steps_.finish(block.sums, {block.places, block.tiles},
                    {.pixels = {operands.out.data + column, operands.out.stride},
                     .epilogue = operands.epilogue.at(0, column),
                     .channels = std::min(lanes_, columns_ - index * lanes_),
                     .image_width = static_cast<size_t>(shape_.window.width.output)});
    }
  }

  ConvolutionShape shape_;
  size_t threads_;
  WinogradTiles steps_;
  size_t lanes_;
  size_t tiles_;
  size_t bundles_;
  /// The input and output channels of one group, and the vectors of the latter.
  size_t channels_;
  size_t columns_;
  size_t vectors_;

  std::vector<float> zeros_;
  size_t blocks_ = 0;
  size_t shares_ = 0;
  size_t block_tiles_ = 0;
};

bool has_scheme(const ConvolutionShape& shape) {
  const auto suits = [&](const WindowAxis& axis) {
    return axis.kernel == 3 && axis.dilation == 1 && axis.stride <= 2 &&
           axis.stride == shape.window.width.stride;
  };
  return shape.is_flat() && !shape.reads_planes && suits(shape.window.height) &&
         suits(shape.window.width);
}

}  // namespace

bool winograd_pays(const ConvolutionShape& shape) {
  if (!has_scheme(shape)) return false;
  // The estimates are in vector multiply-adds, for one vector of output channels. Their factors are
  // measured on maps from 7x7 to 160x160.
  const WinogradTiles steps = WinogradTiles::of(shape.window.width.stride);
  const auto lanes = static_cast<double>(vector_unit().lanes);
  const auto groups = static_cast<double>(shape.groups);
  const double channels = static_cast<double>(shape.in_channels) / groups;
  const double direct =
      static_cast<double>(shape.window.output_pixels() * kTaps * kTaps) * channels;

  const auto values = static_cast<double>(tile_count(shape.window) * steps.side * steps.side);
  // Each multiply-add takes a load, and so does each tap.
  const double loads =
      1 + static_cast<double>(kTaps) / static_cast<double>(steps.side * steps.bundle_tiles);
  const double products = 1.15 * loads * values * channels;
  const double input_transforms =
      8 * values * std::ceil(channels / lanes) /
      std::ceil(static_cast<double>(shape.out_channels) / groups / lanes);
  const double other_transforms = 3 * values + 60 * channels;
  // Only the direct product can be in bfloat16, where each instruction does the work of two.
  const double margin = shape.precision == Precision::BFloat16 ? 0.55 : 0.9;
  return products + input_transforms + other_transforms < margin * direct;
}

std::unique_ptr<Convolution> winograd_convolution(const ConvolutionShape& shape, size_t threads) {
  return std::make_unique<WinogradConvolution>(shape, threads);
}

}  // namespace kerf::kernels

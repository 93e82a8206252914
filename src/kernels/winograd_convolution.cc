#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "base/system.h"
#include "kernels/convolution.h"
#include "kernels/gemm_tile.h"
#include "kernels/member_scratch.h"
#include "kernels/winograd_tiles.h"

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

/// A task is a block of tiles by some vectors of output channels.
class WinogradConvolution final : public Convolution {
 public:
  WinogradConvolution(const ConvolutionShape& shape, size_t threads)
      : shape_(shape),
        threads_(threads),
        steps_(WinogradTiles::of(shape.window.width.stride)),
        lanes_(vector_unit().lanes),
        tiles_(tile_count(shape.window)),
        groups_(ceil_divide(tiles_, steps_.group_tiles)),
        vectors_(ceil_divide(shape.out_channels, lanes_)),

        zeros_(shape.in_channels) {
    const size_t fitting = level2_cache_bytes() * 2 / 5 / (tile_floats() * sizeof(float));
    const size_t most_groups =
        std::clamp(fitting, kLeastBlockTiles, kMostBlockTiles) / steps_.group_tiles;
    blocks_ = ceil_divide(groups_, most_groups);
    if (blocks_ > 1) blocks_ = std::min(round_up(blocks_, threads), groups_);
    // Members that share a block each transform its inputs.
    shares_ = threads == 1 || blocks_ >= 2 * threads
                  ? 1
                  : std::min(ceil_divide(threads * kTasksPerThread, blocks_), vectors_);
    block_tiles_ = ceil_divide(groups_, blocks_) * steps_.group_tiles;
  }

  std::string filter_layout() const override {
    return fmt::format("filter rows {} for tiles of {}", lanes_, steps_.side);
  }

  size_t packed_filter_size() const override { return vectors_ * lanes_ * depth(); }

  void pack_filter(const void* filter, float* packed) const override {
    for (size_t column = 0; column < shape_.out_channels; column += lanes_) {
      steps_.pack(static_cast<const char*>(filter) + column * depth() * sizeof(float),
                  std::min(lanes_, shape_.out_channels - column), shape_.in_channels,
                  packed + column * depth());
    }
  }

  size_t scratch_bytes() const override {
    return MemberScratch::total_bytes(member_bytes(), threads_);
  }

  void run(Team& team, const Operands& operands) const override {
    const MemberScratch scratch(operands.scratch, member_bytes(), team.size());
    team.for_each(blocks_ * shares_, [&](size_t index, size_t member) {
      const size_t number = index / shares_;
      const size_t share = index % shares_;
      const Block block = block_of(number, scratch.part(member));
      if (scratch.replace(member, number) != number) transform_inputs(block, operands.in);
      compute(block, vectors_ * share / shares_, vectors_ * (share + 1) / shares_, operands);
    });
  }

 private:
  /// Some tiles, and a member's scratch for them.
  struct Block {
    size_t first_tile;
    size_t tiles;
    float* derived_rows;
    float* sums;
    float* inputs;
  };

  /// A tile's first output pixel.
  struct Corner {
    Window::Row row;
    int64_t x;
  };

  size_t depth() const { return shape_.in_channels * kTaps * kTaps; }
  size_t tile_floats() const {
    return steps_.side * steps_.side * round_up(shape_.in_channels, lanes_);
  }
  size_t derived_floats() const {
    return WinogradTiles::kMostDerivedRows * kSliceChannels * kTaps * lanes_;
  }
  size_t sums_floats() const { return block_tiles_ * steps_.side * kTileSide * lanes_; }
  size_t member_bytes() const {
    return (derived_floats() + sums_floats() + block_tiles_ * tile_floats()) * sizeof(float);
  }

  Block block_of(size_t number, std::byte* scratch) const {
    const auto start = [&](size_t block) {
      return std::min(groups_ * block / blocks_ * steps_.group_tiles, tiles_);
    };
    auto* const floats = reinterpret_cast<float*>(scratch);
    return {.first_tile = start(number),
            .tiles = start(number + 1) - start(number),
            .derived_rows = floats,
            .sums = floats + derived_floats(),
            .inputs = floats + derived_floats() + sums_floats()};
  }

  WinogradTiles::Slice slice_of(const Block& block, size_t first_channel) const {
    const size_t tiles = round_up(block.tiles, steps_.group_tiles);
    return {.values = block.inputs + first_channel * tiles * steps_.side * steps_.side,
            .tiles = block.tiles,
            .first_channel = first_channel,
            .channels = std::min(kSliceChannels, shape_.in_channels - first_channel)};
  }

  Corner corner_of(size_t tile) const {
    const size_t across = tiles_along(shape_.window.width);
    const size_t down = tiles_along(shape_.window.height);
    return {.row = {.image = static_cast<int64_t>(tile / across / down),
                    .z = 0,
                    .y = static_cast<int64_t>(tile / across % down * kTileSide)},
            .x = static_cast<int64_t>(tile % across * kTileSide)};
  }

  WinogradTiles::Place place_of(size_t tile) const {
    const auto& [batch, depth, height, width] = shape_.window;
    const auto [row, x] = corner_of(tile);
    return {.pixel = static_cast<size_t>((row.image * height.output + row.y) * width.output + x),
            .rows = std::min(kTileSide, static_cast<size_t>(height.output - row.y)),
            .columns = std::min(kTileSide, static_cast<size_t>(width.output - x))};
  }

  void transform_inputs(const Block& block, const float* in) const {
    const Window& window = shape_.window;
    const WindowAxis width = window.width;
    const Pixels<const float> image{in, shape_.in_stride};
    const auto side = static_cast<int64_t>(steps_.side);
    std::array<const float*, WinogradTiles::kMostSide * WinogradTiles::kMostSide> pixels{};
    for (size_t tile = 0; tile < block.tiles; ++tile) {
      const Corner corner = corner_of(block.first_tile + tile);
      const int64_t left = width.source(corner.x, 0);
      const int64_t begin = std::clamp<int64_t>(-left, 0, side);
      const int64_t end = std::clamp(width.input - left, begin, side);
      for (int64_t y = 0; y < side; ++y) {
        const int64_t line = window.source_row(corner.row, 0, y);
        const float** const row = pixels.data() + y * side;
        if (line < 0 || end - begin < side) std::fill_n(row, side, zeros_.data());
        for (int64_t x = begin; x < end && line >= 0; ++x) row[x] = image.at(line + left + x);
      }
      for (size_t first = 0; first < shape_.in_channels; first += kSliceChannels)
        steps_.transform(pixels.data(), slice_of(block, first), tile);
    }
  }

  /// The input that the tiles before this one have read ends about here, in floats.
  size_t input_reach(size_t tile) const {
    const Window& window = shape_.window;
    const Corner corner = corner_of(std::min(tile, tiles_ - 1));
    const int64_t y =
        std::clamp<int64_t>(window.height.source(corner.row.y, static_cast<int64_t>(steps_.side)),
                            0, window.height.input);
    return static_cast<size_t>((corner.row.image * window.height.input + y) * window.width.input) *
           shape_.in_stride;
  }

  void compute(const Block& block, size_t first_vector, size_t end_vector,
               const Operands& operands) const {
    std::array<WinogradTiles::Place, kMostBlockTiles> places{};
    for (size_t tile = 0; tile < block.tiles; ++tile)
      places[tile] = place_of(block.first_tile + tile);

    // The products share the fetching of what comes next: the following vector of the filter, or,
    // while all of that is in the cache, the following block's input.
    const bool fetches_filter =
        block.first_tile == 0 || packed_filter_size() * sizeof(float) > level2_cache_bytes() / 4;
    const size_t last_tile = block.first_tile + block.tiles - 1;
    const size_t reach = input_reach(last_tile);
    const size_t input_floats = (input_reach(last_tile + block.tiles) - reach) / vectors_;

    for (size_t vector = first_vector; vector < end_vector; ++vector) {
      const size_t column = vector * lanes_;
      const float* const filter = operands.filter + column * depth();
      const float* const upcoming =
          fetches_filter ? filter + lanes_ * depth() : operands.in + reach + vector * input_floats;
      const size_t floats = !fetches_filter         ? input_floats
                            : vector + 1 < vectors_ ? lanes_ * depth()
                                                    : 0;
      for (size_t first = 0; first < shape_.in_channels; first += kSliceChannels) {
        const WinogradTiles::Slice slice = slice_of(block, first);
        steps_.multiply(
            {.inputs = slice,
             .filter = filter,
             .filter_channels = shape_.in_channels,
             .derived_rows = block.derived_rows,
             .sums = block.sums,
             .upcoming = floats == 0 ? filter : upcoming + floats / shape_.in_channels * first,
             .upcoming_bytes = floats / shape_.in_channels * slice.channels * sizeof(float)});
      }
      steps_.finish(block.sums, std::span(places).first(block.tiles),
                    {.pixels = {operands.out.data + column, operands.out.stride},
                     .epilogue = operands.epilogue.at(0, column),
                     .channels = std::min(lanes_, shape_.out_channels - column),
                     .image_width = static_cast<size_t>(shape_.window.width.output)});
    }
  }

  ConvolutionShape shape_;
  size_t threads_;
  WinogradTiles steps_;
  size_t lanes_;
  size_t tiles_;
  size_t groups_;
  /// Of output channels.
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
  return shape.is_flat() && shape.groups == 1 && !shape.reads_planes &&
         suits(shape.window.height) && suits(shape.window.width);
}

}  // namespace

bool winograd_pays(const ConvolutionShape& shape) {
  if (!has_scheme(shape)) return false;
  // The estimates are in vector multiply-adds, for one vector of output channels. Their factors are
  // measured on maps from 7x7 to 160x160.
  const WinogradTiles steps = WinogradTiles::of(shape.window.width.stride);
  const auto lanes = static_cast<double>(vector_unit().lanes);
  const auto channels = static_cast<double>(shape.in_channels);
  const double direct =
      static_cast<double>(shape.window.output_pixels() * kTaps * kTaps) * channels;

  const auto values = static_cast<double>(tile_count(shape.window) * steps.side * steps.side);
  // Each multiply-add takes a load, and so does each tap.
  const double loads =
      1 + static_cast<double>(kTaps) / static_cast<double>(steps.side * steps.group_tiles);
  const double products = 1.15 * loads * values * channels;
  const double input_transforms = 8 * values * std::ceil(channels / lanes) /
                                  std::ceil(static_cast<double>(shape.out_channels) / lanes);
  const double other_transforms = 3 * values + 60 * channels;
  return products + input_transforms + other_transforms < 0.9 * direct;
}

std::unique_ptr<Convolution> winograd_convolution(const ConvolutionShape& shape, size_t threads) {
  return std::make_unique<WinogradConvolution>(shape, threads);
}

}  // namespace kerf::kernels

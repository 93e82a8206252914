#include <algorithm>
#include <cmath>
#include <numeric>

#include "ops/registry.h"
#include "ops/shape_rules.h"
#include "ops/spatial/cubic.h"
#include "ops/spatial/sliding_window.h"
#include "ops/spatial/stencil.h"
#include "tensor/shape.h"
#include "tensor/types.h"

namespace kerf::ops {
namespace {

class GridSample final : public Operator {
 public:
  explicit GridSample(const Node& node)
      : Operator({.widens = true}),
        mode_(node.attributes.choice<Mode>("mode", {{"linear", Mode::Linear},
                                                    {"bilinear", Mode::Linear},
                                                    {"nearest", Mode::Nearest},
                                                    {"cubic", Mode::Cubic},
                                                    {"bicubic", Mode::Cubic}})),
        padding_(
            node.attributes.choice<Padding>("padding_mode", {{"zeros", Padding::Zeros},
                                                             {"border", Padding::Border},
                                                             {"reflection", Padding::Reflection}})),
        aligns_corners_(node.attributes.flag("align_corners")) {}

  void infer(Inference& inference) const override {
    ImageDims image = ImageDims::of(inference.dims(0), ChannelOrder::First);
    const Dims& grid = inference.dims(1);
    if (grid.size() != inference.rank(0) || differ(grid[0], image.batch) ||
        differ(grid.back(), std::ssize(image.space))) {
      fail(ErrorCode::InvalidModel,
           "its grid must have the input's batch and rank, and {} coordinates on its last axis",
           image.space.size());
    }
    image.space.assign(grid.begin() + 1, grid.end() - 1);
    inference.output().dims = image.joined(ChannelOrder::First);
  }

  Kernel prepare(Preparation& preparation) const override {
    if (preparation.count(0) == 0)
      fail(ErrorCode::InvalidModel, "an empty image cannot be sampled");
    return visit_float(preparation.type(0),
                       [&]<typename T>(T) { return typed_kernel<T>(preparation); });
  }

 private:
  enum class Mode { Nearest, Linear, Cubic };
  enum class Padding { Zeros, Border, Reflection };

  /// Neighbouring points are sampled together, so that each channel's cache lines are used whole.
  static constexpr size_t kBlock = 16;

  template <typename T>
  Kernel typed_kernel(const Preparation& preparation) const {
    const Shape shape = preparation.shape(0);
    const size_t axes = shape.size() - 2;
    const auto channels = static_cast<size_t>(shape[1]);
    const size_t pixels = element_count(shape, 2, shape.size());
    const size_t points = element_count(preparation.output().shape, 2, shape.size());
    const size_t blocks = ceil_divide(points, kBlock);
    const bool has_wide_grid = preparation.type(1) == ElementType::Float64;
    return [=, *this](const Buffers& buffers) {
      const auto locate = [&](size_t point, Stencil<T>& stencil) {
        stencil.reset();
        for (size_t axis = 0; axis < axes; ++axis) {
          const size_t index = (point + 1) * axes - 1 - axis;  // A grid has x first.
          const int64_t size = shape[2 + axis];
          add_axis(stencil, size,
                   has_wide_grid ? in_pixels(buffers.in<double>(1)[index], size)
                                 : in_pixels(buffers.in<float>(1)[index], size));
        }
      };
      buffers.team().for_ranges(
          shape[0] * blocks, 8 * kBlock * (channels + 4), [&](size_t begin, size_t end) {
            std::array<Stencil<T>, kBlock> stencils;
            for (size_t block = begin; block < end; ++block) {
              const size_t image = block / blocks;
              const size_t first = block % blocks * kBlock;
              const size_t count = std::min(kBlock, points - first);
              for (size_t i = 0; i < count; ++i) locate(image * points + first + i, stencils[i]);
              for (size_t plane = image * channels; plane < (image + 1) * channels; ++plane) {
                const T* in = buffers.in<T>(0) + plane * pixels;
                T* out = buffers.out<T>() + plane * points + first;
                for (size_t i = 0; i < count; ++i) out[i] = stencils[i].sample(in);
              }
            }
          });
    };
  }

  /// It computes in the grid's precision, which decides how a point between two pixels rounds.
  template <typename T>
  double in_pixels(T coordinate, int64_t size) const {
    return bounded_coordinate(aligns_corners_ ? (coordinate + 1) / 2 * static_cast<T>(size - 1)
                                              : ((coordinate + 1) * static_cast<T>(size) - 1) / 2);
  }

  template <typename T>
  void add_axis(Stencil<T>& stencil, int64_t size, double position) const {
    std::array<typename Stencil<T>::Tap, Stencil<T>::kMostAxisTaps> taps;
    size_t count = 1;
    if (mode_ == Mode::Nearest) {
      taps[0] = {padded(static_cast<int64_t>(std::rint(position)), size), 1};
    } else {
      count = mode_ == Mode::Cubic ? 4 : 2;
      const double first = std::floor(position) - (mode_ == Mode::Cubic ? 1 : 0);
      for (size_t i = 0; i < count; ++i) {
        const double pixel = first + static_cast<double>(i);
        const double distance = std::abs(pixel - position);
        taps[i] = {padded(static_cast<int64_t>(pixel), size),
                   static_cast<T>(mode_ == Mode::Cubic ? cubic_weight(distance) : 1 - distance)};
      }
    }
    stencil.add_axis(size, {taps.data(), count});
  }

  /// The pixel that stands for one outside the image, unless that reads as zero.
  int64_t padded(int64_t pixel, int64_t size) const {
    if (padding_ == Padding::Zeros || (pixel >= 0 && pixel < size)) return pixel;
    if (padding_ == Padding::Border || size == 1) return std::clamp<int64_t>(pixel, 0, size - 1);
    // The mirrors stand on the outermost pixels if corners are aligned, and else just beyond them.
    const int64_t period = 2 * (aligns_corners_ ? size - 1 : size);
    const int64_t phase = pixel - floor_divide(pixel, period) * period;
    return phase < size ? phase : period - phase - (aligns_corners_ ? 0 : 1);
  }

  Mode mode_;
  Padding padding_;
  bool aligns_corners_;
};

class AffineGrid final : public Operator {
 public:
  explicit AffineGrid(const Node& node)
      : Operator({.shaping = {1}, .widens = true}),
        aligns_corners_(node.attributes.flag("align_corners")) {}

  void infer(Inference& inference) const override {
    const Dims size = inference.sizes(1);
    if (size.size() != 4 && size.size() != 5)
      fail(ErrorCode::InvalidModel, "its size must be that of an image of 2 or 3 spatial axes");
    ImageDims grid = ImageDims::of(size, ChannelOrder::First);
    grid.channels = std::ssize(grid.space);
    inference.output().dims = grid.joined(ChannelOrder::Last);
    require_dims(inference, 0, "theta", {grid.batch, grid.channels, grid.channels + 1});
  }

  Kernel prepare(Preparation& preparation) const override {
    const Shape shape = preparation.output().shape;
    const size_t axes = shape.size() - 2;
    const size_t points = element_count(shape) / axes;
    return visit_float(preparation.type(0), [&]<typename T>(T) -> Kernel {
      return [=, *this](const Buffers& buffers) {
        buffers.team().for_ranges(points, 32, [&](size_t begin, size_t end) {
          for (size_t point = begin; point < end; ++point) {
            std::array<double, 4> source = {1, 1, 1, 1};
            auto rest = static_cast<int64_t>(point);
            for (size_t i = 0; i < axes; rest /= shape[axes - i], ++i)
              source[i] = normalized(rest % shape[axes - i], shape[axes - i]);
            const T* row = buffers.in<T>(0) + rest * axes * (axes + 1);
            for (size_t i = 0; i < axes; ++i, row += axes + 1) {
              buffers.out<T>()[point * axes + i] =
                  static_cast<T>(std::inner_product(row, row + axes + 1, source.begin(), 0.0));
            }
          }
        });
      };
    });
  }

 private:
  /// A pixel's coordinate, on a scale where the axis goes from -1 to 1.
  double normalized(int64_t pixel, int64_t size) const {
    if (size == 1) return 0;
    return static_cast<double>(2 * pixel + 1 - size) /
           static_cast<double>(aligns_corners_ ? size - 1 : size);
  }

  bool aligns_corners_;
};

}  // namespace

void register_grid_sample(Registry& registry) {
  registry.add<GridSample>("GridSample");
  registry.add<AffineGrid>("AffineGrid");
}

}  // namespace kerf::ops

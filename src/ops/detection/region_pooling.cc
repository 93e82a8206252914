#include <algorithm>
#include <cmath>
#include <limits>

#include "base/arithmetic.h"
#include "ops/registry.h"
#include "tensor/types.h"

namespace kerf::ops {
namespace {

/// No real model comes near this, and below it the geometry cannot overflow.
constexpr int64_t kLargestSetting = 1 << 14;

/// The base of operators that pool each region of a batch of images into a grid of bins.
class RegionPooling : public Operator {
 public:
  /// A region has `numbers` numbers, of which the last four are x1, y1, x2 and y2.
  RegionPooling(const Node& node, const Shape& bins, int64_t numbers)
      : Operator({.widens = true}),
        bins_(bins),
        scale_(node.attributes.real("spatial_scale", 1)),
        numbers_(numbers) {
    if (bins.size() != 2 || std::ranges::min(bins) < 1 || std::ranges::max(bins) > kLargestSetting)
      fail(ErrorCode::InvalidModel, "its output needs a height and a width from 1 to {}",
           kLargestSetting);
  }

  void infer(Inference& inference) const override {
    const Dims& image = inference.dims(0);
    const Dims& regions = inference.dims(1);
    if (image.size() != 4 || regions.size() != 2 || differ(regions[1], numbers_)) {
      fail(ErrorCode::InvalidModel,
           "its inputs must have the shapes [batch, channels, height, width] and [regions, {}]",
           numbers_);
    }
    if (inference.has(2)) inference.require_count(2, regions[0]);
    inference.output().dims = Dims{regions[0], image[1], bins_[0], bins_[1]};
  }

 protected:
  /// The index of the first element of the image that a region names.
  template <typename Number>
  static int64_t image_offset(Number image, const Shape& shape) {
    if (!(image >= 0 && image < static_cast<Number>(shape[0]))) {
      fail(ErrorCode::InvalidInput,
           "a region is in image {}, but the batch has {}; count them from 0", image, shape[0]);
    }
    return static_cast<int64_t>(image) * shape[1] * shape[2] * shape[3];
  }

  const Shape& bins() const { return bins_; }
  float scale() const { return scale_; }

 private:
  Shape bins_;
  float scale_;
  int64_t numbers_;
};

class RoiAlign final : public RegionPooling {
 public:
  explicit RoiAlign(const Node& node)
      : RegionPooling(node,
                      {node.attributes.integer("output_height", 1),
                       node.attributes.integer("output_width", 1)},
                      4),
        takes_maximum_(node.attributes.choice<bool>("mode", {{"avg", false}, {"max", true}})),
        is_centred_(node.opset >= 16 && node.attributes.choice<bool>(
                                            "coordinate_transformation_mode",
                                            {{"half_pixel", true}, {"output_half_pixel", false}})),
        ratio_(node.attributes.integer("sampling_ratio", 0)) {
    if (ratio_ < 0 || ratio_ > kLargestSetting)
      fail(ErrorCode::InvalidModel, "its sampling_ratio must be from 0 to {}", kLargestSetting);
  }

  Kernel prepare(Preparation& preparation) const override {
    if (preparation.count(0) == 0)
      fail(ErrorCode::InvalidModel, "an empty image cannot be sampled");
    return visit_float(preparation.type(0),
                       [&]<typename T>(T) { return typed_kernel<T>(preparation); });
  }

 private:
  /// A point on one axis, between two pixels. Outside the image, both weights are 0.
  template <typename T>
  struct Sample {
    int64_t low = 0;
    int64_t high = 0;
    T low_weight = 0;
    T high_weight = 0;
  };

  template <typename T>
  Kernel typed_kernel(Preparation& preparation) const {
    const Shape shape = preparation.shape(0);
    // Without a ratio, data decides the number of samples: about one for each pixel of a region.
    const size_t capacity = std::ranges::max(bins()) * std::max<int64_t>(ratio_, 1) +
                            4 * std::max(shape[2], shape[3]) + 1024;
    const size_t scratch = preparation.reserve_scratch(
        checked_multiply(capacity, 2 * preparation.threads() * sizeof(Sample<T>)));
    return [=, *this, regions = preparation.count(2)](const Buffers& buffers) {
      buffers.team().for_each(regions, [&](size_t region, size_t member) {
        const T* corners = buffers.in<T>(1) + 4 * region;
        Sample<T>* rows = buffers.scratch<Sample<T>>(scratch) + 2 * member * capacity;
        Sample<T>* columns = rows + capacity;
        const size_t height =
            place<T>(corners[1], corners[3], bins()[0], shape[2], {rows, capacity});
        const size_t width =
            place<T>(corners[0], corners[2], bins()[1], shape[3], {columns, capacity});
        const T* in = buffers.in<T>(0) + image_offset(buffers.in<int64_t>(2)[region], shape);
        T* out = buffers.out<T>() + region * shape[1] * bins()[0] * bins()[1];
        for (int64_t channel = 0; channel < shape[1]; ++channel, in += shape[2] * shape[3]) {
          for (int64_t y = 0; y < bins()[0]; ++y) {
            for (int64_t x = 0; x < bins()[1]; ++x)
              *out++ =
                  pool<T>(in, shape[3], {rows + y * height, height}, {columns + x * width, width});
          }
        }
      });
    };
  }

  /// Writes the samples of all the bins along an axis of `size` pixels. Returns how many each has.
  template <typename T>
  size_t place(T from, T to, int64_t bin_count, int64_t size, std::span<Sample<T>> samples) const {
    const T shift = is_centred_ ? 0.5 : 0;
    const T start = from * scale() - shift;
    const T extent = to * scale() - shift - start;
    const T bin = (is_centred_ ? extent : std::max<T>(extent, 1)) / static_cast<T>(bin_count);
    const T per_bin = ratio_ > 0 ? static_cast<T>(ratio_) : std::max<T>(std::ceil(bin), 0);
    if (!(double{per_bin} * static_cast<double>(bin_count) <=
          static_cast<double>(samples.size()))) {
      fail(ErrorCode::InvalidInput,
           "a region from {} to {} is far larger than its image; check the spatial_scale", from,
           to);
    }
    const auto count = static_cast<int64_t>(per_bin);
    for (int64_t i = 0; i < bin_count * count; ++i) {
      const int64_t index = i / count;
      const T position = start + static_cast<T>(index) * bin +
                         (static_cast<T>(i % count) + T{0.5}) * bin / per_bin;
      samples[i] = {};
      if (!(position >= -1 && position <= static_cast<T>(size))) continue;
      const T inside = std::clamp<T>(position, 0, static_cast<T>(size - 1));
      const int64_t low = std::min(static_cast<int64_t>(inside), size - 1);
      const T fraction = inside - static_cast<T>(low);
      samples[i] = {low, std::min(low + 1, size - 1), 1 - fraction, fraction};
    }
    return count;
  }

  template <typename T>
  T pool(const T* in, int64_t width, std::span<const Sample<T>> rows,
         std::span<const Sample<T>> columns) const {
    if (rows.empty() || columns.empty()) return 0;
    T result = takes_maximum_ ? -std::numeric_limits<T>::infinity() : 0;
    for (const Sample<T>& y : rows) {
      for (const Sample<T>& x : columns) {
        const T a = y.low_weight * x.low_weight * in[y.low * width + x.low];
        const T b = y.low_weight * x.high_weight * in[y.low * width + x.high];
        const T c = y.high_weight * x.low_weight * in[y.high * width + x.low];
        const T d = y.high_weight * x.high_weight * in[y.high * width + x.high];
        // ONNX takes the maximum of the weighted corners, not of the interpolated values.
        result = takes_maximum_ ? std::max({result, a, b, c, d}) : result + (a + b + c + d);
      }
    }
    return takes_maximum_ ? result : result / static_cast<T>(rows.size() * columns.size());
  }

  bool takes_maximum_;
  /// Whether pixels have their centres at half-integers.
  bool is_centred_;
  int64_t ratio_;
};

class MaxRoiPool final : public RegionPooling {
 public:
  explicit MaxRoiPool(const Node& node)
      : RegionPooling(node, node.attributes.integers("pooled_shape"), 5) {}

 private:
  /// The pixels of one bin along an axis, as far as they lie in the image.
  template <typename T>
  std::pair<int64_t, int64_t> pixels_of(T from, T to, int64_t bin, int64_t bin_count,
                                        int64_t size) const {
    const T start = std::round(from * scale());
    const T step = std::max<T>(std::round(to * scale()) - start + 1, 1) / static_cast<T>(bin_count);
    const auto inside = [&](T offset) {
      const T pixel = start + offset;
      return pixel > 0 ? std::min(static_cast<int64_t>(std::min<T>(pixel, 0x1p62)), size) : 0;
    };
    return {inside(std::floor(static_cast<T>(bin) * step)),
            inside(std::ceil(static_cast<T>(bin + 1) * step))};
  }

  template <typename T>
  void pool(const T* images, const Shape& shape, const T* region, T* out) const {
    const T* in = images + image_offset(region[0], shape);
    const int64_t count = bins()[0] * bins()[1];
    for (int64_t bin = 0; bin < count; ++bin) {
      const auto [top, bottom] =
          pixels_of(region[2], region[4], bin / bins()[1], bins()[0], shape[2]);
      const auto [left, right] =
          pixels_of(region[1], region[3], bin % bins()[1], bins()[1], shape[3]);
      for (int64_t channel = 0; channel < shape[1]; ++channel) {
        T largest = top < bottom && left < right ? std::numeric_limits<T>::lowest() : 0;
        for (int64_t y = top; y < bottom; ++y) {
          const T* row = in + (channel * shape[2] + y) * shape[3];
          for (int64_t x = left; x < right; ++x) largest = std::max(largest, row[x]);
        }
        out[channel * count + bin] = largest;
      }
    }
  }

  // Below the template that its lambda calls, or Clang 16 fails to instantiate that.
  Kernel prepare(Preparation& preparation) const override {
    const Shape shape = preparation.shape(0);
    const auto regions = static_cast<size_t>(preparation.shape(1)[0]);
    return visit_float(preparation.type(0), [&]<typename T>(T) -> Kernel {
      return [=, *this](const Buffers& buffers) {
        buffers.team().for_each(regions, [&](size_t region, size_t) {
          pool(buffers.in<T>(0), shape, buffers.in<T>(1) + 5 * region,
               buffers.out<T>() + region * shape[1] * bins()[0] * bins()[1]);
        });
      };
    });
  }
};

}  // namespace

void register_region_pooling(Registry& registry) {
  registry.add<RoiAlign>("RoiAlign");
  registry.add<MaxRoiPool>("MaxRoiPool");
}

}  // namespace kerf::ops

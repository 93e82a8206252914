#include <algorithm>

#include "kernels/arithmetic.h"
#include "kernels/gemm.h"
#include "kernels/packing.h"
#include "kernels/strided_copy.h"
#include "kernels/transpose.h"
#include "ops/linear/packed_input.h"
#include "ops/movement/transpose.h"
#include "ops/registry.h"
#include "ops/spatial/sliding_window.h"
#include "tensor/shape.h"

namespace kerf::ops {
namespace {

/// A transposed convolution's sizes. The channels are those of one group.
struct Spreading {
  /// It slides over the result.
  kernels::Window window;
  size_t groups;
  size_t in_channels;
  size_t out_channels;
};

/// For each position along one axis of the result, the input positions and taps that reach it.
class Contributions {
 public:
  struct Source {
    int64_t position;
    int64_t tap;
  };

  explicit Contributions(const kernels::WindowAxis& axis) : starts_{0} {
    const int64_t reach = (axis.kernel - 1) * axis.dilation;
    for (int64_t target = axis.pad_begin; target < axis.pad_begin + axis.input; ++target) {
      const int64_t first = ceil_divide(std::max<int64_t>(target - reach, 0), axis.stride);
      const int64_t last = std::min(target / axis.stride, axis.output - 1);
      for (int64_t position = first; position <= last; ++position) {
        const int64_t distance = target - position * axis.stride;
        if (distance % axis.dilation == 0) sources_.push_back({position, distance / axis.dilation});
      }
      starts_.push_back(sources_.size());
    }
  }

  std::span<const Source> operator[](int64_t target) const {
    return {sources_.data() + starts_[target], sources_.data() + starts_[target + 1]};
  }

 private:
  std::vector<Source> sources_;
  std::vector<size_t> starts_;
};

/// The float32 kernel. A matrix product gives each input pixel's *patch*,
/// which is all that it adds to the result. Each pixel of the result then sums its parts of those.
class PatchKernel {
 public:
  PatchKernel(const Spreading& shape, Preparation& preparation)
      : shape_(shape),
        taps_(shape.window.taps()),
        is_wide_(shape.out_channels >= kLeastWideChannels),
        parts_(is_wide_ ? taps_ : 1),
        patch_size_(checked_multiply(shape.groups * shape.out_channels, taps_)),
        matrix_{.columns = shape.out_channels * taps_ / parts_,
                .column_stride = parts_,
                .run = shape.in_channels,
                .run_stride = shape.out_channels * taps_},
        packed_size_(kernels::packed_size(matrix_)),
        gemm_({shape.window.output_pixels(), matrix_.columns, shape.in_channels},
              preparation.threads()),
        filter_(preparation, 1, fmt::format("transposed convolution in {} groups", shape.groups),
                shape.groups * parts_ * packed_size_, packer()),
        patches_(preparation.reserve_scratch(
            checked_multiply(shape.window.output_pixels() * sizeof(float), patch_size_))),
        scratch_(preparation.reserve_scratch(preparation.threads() * gemm_.scratch_bytes())),
        pixels_(preparation.reserve_scratch(preparation.count(0) * sizeof(float))),
        sums_(preparation.reserve_scratch(preparation.threads() * kBlock * shape.groups *
                                          shape.out_channels * sizeof(float))),
        to_pixels_(kernels::StridedCopy::transposing(
            preparation.shape(0), to_channels_last(preparation.rank(0)), sizeof(float))),
        layers_(shape.window.depth),
        rows_(shape.window.height),
        columns_(shape.window.width) {}

  void operator()(const Buffers& buffers) const {
    to_pixels_.run(buffers.team(), buffers.in(0), buffers.scratch(pixels_));
    multiply(buffers);
    const int64_t plane = input_plane(shape_.window);
    const int64_t blocks = ceil_divide(plane, kBlock);
    const size_t channels = shape_.groups * shape_.out_channels;
    buffers.team().for_each(shape_.window.batch * blocks, [&](size_t task, size_t member) {
      const int64_t image = static_cast<int64_t>(task) / blocks;
      const int64_t first = static_cast<int64_t>(task) % blocks * kBlock;
      const int64_t count = std::min(kBlock, plane - first);
      float* sums = buffers.scratch<float>(sums_) + member * kBlock * channels;
      gather(buffers, image * plane + first, count, sums);
      kernels::transpose_words(sums, channels,
                               buffers.out<float>() + image * channels * plane + first, plane,
                               count, channels);
    });
  }

 private:
  /// From here on each tap is a matrix of its own, so that a patch holds runs of channels that can
  /// be added as vectors. Fewer would leave the product's vectors half empty.
  static constexpr size_t kLeastWideChannels = 16;
  /// The pixels that are summed with their channels last, and transposed while still in the cache.
  static constexpr int64_t kBlock = 128;

  PackedInput::Pack packer() const {
    return [matrix = matrix_, groups = shape_.groups, parts = parts_, size = packed_size_](
               const void* filter, float* packed) {
      for (size_t i = 0; i < groups * parts; ++i) {
        const size_t offset = i / parts * matrix.run * matrix.run_stride + i % parts;
        kernels::pack(matrix, static_cast<const std::byte*>(filter) + offset * sizeof(float),
                      packed + i * size);
      }
    };
  }

  void multiply(const Buffers& buffers) const {
    const float* filter = filter_.get(buffers);
    const size_t tasks = gemm_.task_count();
    buffers.team().for_each(shape_.groups * parts_ * tasks, [&](size_t task, size_t member) {
      const size_t part = task / tasks;
      const float* in = buffers.scratch<float>(pixels_) + part / parts_ * shape_.in_channels;
      const auto find_rows = [&](size_t first, size_t count, const float** pointers) {
        for (size_t i = 0; i < count; ++i)
          pointers[i] = in + (first + i) * shape_.groups * shape_.in_channels;
      };
      gemm_.run_task(task % tasks, find_rows,
                     {.packed = filter + part * packed_size_,
                      .out = buffers.scratch<float>(patches_) + part * matrix_.columns,
                      .out_stride = patch_size_},
                     buffers.scratch(scratch_ + member * gemm_.scratch_bytes()));
    });
  }

  /// Sums `count` pixels of the result, from `pixel` on.
  void gather(const Buffers& buffers, int64_t pixel, int64_t count, float* sums) const {
    const auto& [batch, depth, height, width] = shape_.window;
    const size_t channels = shape_.groups * shape_.out_channels;
    if (const auto* bias = buffers.in<float>(2)) {
      for (int64_t i = 0; i < count; ++i) std::copy_n(bias, channels, sums + i * channels);
    } else {
      std::fill_n(sums, count * channels, 0);
    }
    for (int64_t row = pixel / width.input, column = pixel % width.input; count > 0;
         ++row, column = 0) {
      const int64_t length = std::min(count, width.input - column);
      const int64_t layer = row / height.input;
      for (const auto& z : layers_[layer % depth.input]) {
        const int64_t source_layer = layer / depth.input * depth.output + z.position;
        for (const auto& y : rows_[row % height.input]) {
          const int64_t first = (source_layer * height.output + y.position) * width.output;
          const int64_t tap = (z.tap * height.kernel + y.tap) * width.kernel;
          for (int64_t i = 0; i < length; ++i) {
            for (const auto& x : columns_[column + i]) {
              add_tap(buffers.scratch<float>(patches_) + (first + x.position) * patch_size_,
                      tap + x.tap, sums + i * channels);
            }
          }
        }
      }
      sums += length * channels;
      count -= length;
    }
  }

  void add_tap(const float* patch, size_t tap, float* out) const {
    const size_t channels = shape_.out_channels;
    if (!is_wide_) {
      for (size_t i = 0; i < shape_.groups * channels; ++i) out[i] += patch[i * taps_ + tap];
      return;
    }
    for (size_t group = 0; group < shape_.groups; ++group, out += channels) {
      kernels::combine(kernels::Arithmetic::Add, {out}, {patch + (group * taps_ + tap) * channels},
                       out, channels);
    }
  }

  Spreading shape_;
  size_t taps_;
  /// A patch is [group, tap, channel] if so, and else [group, channel, tap].
  bool is_wide_;
  /// The matrices of one group.
  size_t parts_;
  size_t patch_size_;
  kernels::MatrixView matrix_;
  size_t packed_size_;
  kernels::Gemm gemm_;
  PackedInput filter_;
  size_t patches_;
  size_t scratch_;
  /// The input with its channels last.
  size_t pixels_;
  size_t sums_;
  kernels::StridedCopy to_pixels_;
  Contributions layers_;
  Contributions rows_;
  Contributions columns_;
};

Kernel float64_kernel(const Spreading& shape) {
  return [shape](const Buffers& buffers) {
    const kernels::Window& window = shape.window;
    const size_t channels = shape.groups * shape.out_channels;
    const int64_t positions = output_plane(window);
    buffers.team().for_each(window.batch * channels, [&](size_t plane, size_t) {
      double* out = buffers.out<double>() + plane * input_plane(window);
      std::fill_n(out, input_plane(window),
                  buffers.in(2) ? buffers.in<double>(2)[plane % channels] : 0);
      for (size_t i = 0; i < shape.in_channels; ++i) {
        const size_t source = plane / shape.out_channels * shape.in_channels + i;
        const size_t channel = source % (shape.groups * shape.in_channels);
        const double* in = buffers.in<double>(0) + source * positions;
        const double* filter =
            buffers.in<double>(1) +
            (channel * shape.out_channels + plane % shape.out_channels) * window.taps();
        for (int64_t position = 0; position < positions; ++position) {
          for_each_tap(window, position, [&](int64_t tap, int64_t pixel) {
            out[pixel] += in[position] * filter[tap];
          });
        }
      }
    });
  };
}

class ConvTranspose final : public Operator {
 public:
  explicit ConvTranspose(const Node& node)
      : Operator({.widens = true}),
        window_(node.attributes),
        groups_(node.attributes.integer("group", 1)) {
    if (groups_ < 1) fail(ErrorCode::InvalidModel, "it has {} groups", groups_);
  }

  void infer(Inference& inference) const override {
    ImageDims image = ImageDims::of(inference.dims(0), ChannelOrder::First);
    const Dims& filter = inference.dims(1);
    if (filter.size() != inference.rank(0))
      fail(ErrorCode::InvalidModel, "its input and its weights must have the same number of axes");
    if (differ(image.channels, filter[0])) {
      fail(ErrorCode::InvalidModel, "its weights expect {} input channels, but the input has {}",
           filter[0].number(), image.channels.number());
    }
    if (filter[0].is_number() && filter[0].number() % groups_ != 0) {
      fail(ErrorCode::InvalidModel, "{} input channels cannot form {} groups", filter[0].number(),
           groups_);
    }
    image.channels = filter[1] * groups_;
    if (inference.has(2)) inference.require_count(2, image.channels);
    image.space = window_.spread_space(image.space, window_.kernel_of(filter));
    inference.output().dims = image.joined(ChannelOrder::First);
  }

  double flops_per_output(const Operands& inputs) const override {
    const Spreading shape = resolve(inputs);
    return 2 * static_cast<double>(shape.in_channels * shape.window.taps()) *
           static_cast<double>(output_plane(shape.window)) /
           static_cast<double>(std::max<int64_t>(input_plane(shape.window), 1));
  }

  Kernel prepare(Preparation& preparation) const override {
    if (preparation.type(0) == ElementType::Float64) return float64_kernel(resolve(preparation));
    return PatchKernel(resolve(preparation), preparation);
  }

 private:
  Spreading resolve(const Operands& inputs) const {
    const Shape filter = inputs.shape(1);
    return {.window =
                window_.resolve_spread(ImageDims::of(to_dims(inputs.shape(0)), ChannelOrder::First),
                                       window_.kernel_of(inputs.dims(1))),
            .groups = static_cast<size_t>(groups_),
            .in_channels = static_cast<size_t>(filter[0] / groups_),
            .out_channels = static_cast<size_t>(filter[1])};
  }

  SlidingWindow window_;
  int64_t groups_;
};

}  // namespace

void register_transposed_convolution(Registry& registry) {
  registry.add<ConvTranspose>("ConvTranspose");
}

}  // namespace kerf::ops

// The operators that work on an image's windows, spelled out as the columns of a matrix.

#include <algorithm>
#include <cmath>

#include "kernels/gemm.h"
#include "kernels/packing.h"
#include "kernels/transpose.h"
#include "ops/linear/packed_input.h"
#include "ops/registry.h"
#include "ops/shape_rules.h"
#include "ops/spatial/sliding_window.h"
#include "ops/spatial/stencil.h"
#include "tensor/shape.h"
#include "tensor/types.h"

namespace kerf::ops {
namespace {

class Col2Im final : public Operator {
 public:
  explicit Col2Im(const Node& node)
      : Operator({.shaping = {1, 2}, .widens = true}), window_(node.attributes) {}

  void infer(Inference& inference) const override {
    const Dims& dims = inference.dims(0);
    if (dims.size() != 3) fail(ErrorCode::InvalidModel, "its input must have 3 axes");
    Dims result = inference.sizes(1);
    result.insert(result.begin(), {dims[0], Dim::unknown()});
    inference.output().dims = result;
    ImageDims image = ImageDims::of(result, ChannelOrder::First);
    const Shape block = inference.integers(2);
    const Dim positions = product(window_.output_space(image.space, block));
    const auto taps = static_cast<int64_t>(element_count(block));
    image.channels = floor_divide(dims[1], taps);
    if (differ(image.channels * taps, dims[1]) || differ(positions, dims[2])) {
      fail(ErrorCode::InvalidModel, "its input must have a multiple of {} rows, and {} columns",
           taps, positions.to_string());
    }
    inference.output().dims = image.joined(ChannelOrder::First);
  }

  Kernel prepare(Preparation& preparation) const override {
    const Shape& shape = preparation.output().shape;
    const kernels::Window window = window_.resolve(
        ImageDims::of(to_dims(shape), ChannelOrder::First), preparation.integers(2));
    const size_t planes = element_count(shape, 0, 2);
    const int64_t positions = output_plane(window);
    return visit_float(preparation.type(0), [&]<typename T>(T) -> Kernel {
      return [=](const Buffers& buffers) {
        buffers.team().for_each(planes, [&](size_t plane, size_t) {
          const T* in = buffers.in<T>(0) + plane * window.taps() * positions;
          T* out = buffers.out<T>() + plane * input_plane(window);
          std::fill_n(out, input_plane(window), 0);
          for (int64_t position = 0; position < positions; ++position) {
            for_each_tap(window, position, [&](int64_t tap, int64_t pixel) {
              out[pixel] += in[tap * positions + position];
            });
          }
        });
      };
    });
  }

 private:
  SlidingWindow window_;
};

enum DeformInput : size_t { Image, Filter, Offsets, Bias, Mask };

/// Reads the windows of a deformable convolution, whose taps are displaced and weighted by data.
struct DeformedWindows {
  kernels::Window window;
  size_t rank;
  size_t channels;
  size_t offset_groups;

  /// Writes the window at one position as [channel, tap].
  void read(const Buffers& buffers, size_t image, int64_t position, float* out) const {
    const size_t taps = window.taps();
    const size_t members = channels / offset_groups;
    const int64_t positions = output_plane(window);
    const float* in = buffers.in<float>(Image) + image * channels * input_plane(window);
    Stencil<float> stencil;
    for (size_t i = 0; i < offset_groups * taps; ++i) {
      const size_t plane = image * offset_groups * taps + i;
      stencil.reset(buffers.in(Mask) ? buffers.in<float>(Mask)[plane * positions + position] : 1);
      locate(position, static_cast<int64_t>(i % taps),
             buffers.in<float>(Offsets) + plane * rank * positions + position, stencil);
      for (size_t channel = i / taps * members; channel < (i / taps + 1) * members; ++channel)
        out[channel * taps + i % taps] = stencil.sample(in + channel * input_plane(window));
    }
  }

 private:
  void locate(int64_t position, int64_t tap, const float* offsets, Stencil<float>& stencil) const {
    const std::array axes = {&window.depth, &window.height, &window.width};
    int64_t positions = output_plane(window);
    auto taps = static_cast<int64_t>(window.taps());
    for (const kernels::WindowAxis* axis : std::span(axes).last(rank)) {
      positions /= axis->output;
      taps /= axis->kernel;
      const float offset = bounded_coordinate(*offsets);
      const float fraction = offset - std::floor(offset);
      const int64_t pixel =
          axis->source(position / positions % axis->output, tap / taps % axis->kernel) +
          static_cast<int64_t>(std::floor(offset));
      const std::array<Stencil<float>::Tap, 2> pair = {
          {{pixel, 1 - fraction}, {pixel + 1, fraction}}};
      stencil.add_axis(axis->input, pair);
      offsets += output_plane(window);
    }
  }
};

class DeformConv final : public Operator {
 public:
  explicit DeformConv(const Node& node)
      : Operator({.widens = true}),
        window_(node.attributes),
        groups_(node.attributes.integer("group", 1)),
        offset_groups_(node.attributes.integer("offset_group", 1)) {
    if (groups_ < 1 || offset_groups_ < 1)
      fail(ErrorCode::InvalidModel, "its group and its offset_group must be positive");
  }

  void infer(Inference& inference) const override {
    const ImageDims image = ImageDims::of(inference.dims(Image), ChannelOrder::First);
    const Dims& filter = inference.dims(Filter);
    if (filter.size() != inference.rank(Image) || differ(image.channels, filter[1] * groups_))
      fail(ErrorCode::InvalidModel, "its weights do not suit its input's axes and channels");
    require_channel_groups(filter[0], groups_);
    require_channel_groups(image.channels, offset_groups_);
    const Shape kernel = window_.kernel_of(filter);
    const Dims space = window_.output_space(image.space, kernel);
    const auto with_channels = [&](const Dim& channels) {
      return ImageDims{image.batch, channels, space}.joined(ChannelOrder::First);
    };
    inference.output().dims = with_channels(filter[0]);
    if (inference.has(Bias)) inference.require_count(Bias, filter[0]);
    const Dim taps = product(to_dims(kernel)) * offset_groups_;
    require_dims(inference, Offsets, "offset", with_channels(taps * std::ssize(space)));
    require_dims(inference, Mask, "mask", with_channels(taps));
  }

  double flops_per_output(const Operands& inputs) const override {
    return 2 * static_cast<double>(element_count(inputs.shape(Filter), 1, inputs.rank(Filter)));
  }

  Kernel prepare(Preparation& preparation) const override {
    if (preparation.type(Image) != ElementType::Float32) fail_on_type(preparation.type(Image));
    const ImageDims image = ImageDims::of(preparation.dims(Image), ChannelOrder::First);
    const DeformedWindows windows{
        .window = window_.resolve(image, window_.kernel_of(preparation.dims(Filter))),
        .rank = image.space.size(),
        .channels = static_cast<size_t>(image.channels.number()),
        .offset_groups = static_cast<size_t>(offset_groups_)};
    const auto groups = static_cast<size_t>(groups_);
    const auto positions = static_cast<size_t>(output_plane(windows.window));
    const auto channels = static_cast<size_t>(preparation.shape(Filter)[0]);
    const size_t length = windows.channels * windows.window.taps();
    const auto matrix = kernels::MatrixView::dense(length / groups, channels / groups, true);
    const size_t packed_size = kernels::packed_size(matrix);
    const PackedInput filter(
        preparation, Filter, fmt::format("deformable convolution in {} groups", groups),
        groups * packed_size, [=](const void* source, float* packed) {
          const size_t bytes = matrix.columns * matrix.run * sizeof(float);
          for (size_t i = 0; i < groups; ++i)
            kernels::pack(matrix, static_cast<const std::byte*>(source) + i * bytes,
                          packed + i * packed_size);
        });
    const kernels::Gemm gemm({positions, matrix.columns, matrix.run}, preparation.threads());
    const size_t rows_at =
        preparation.reserve_scratch(checked_multiply(positions * sizeof(float), length));
    const size_t sums_at = preparation.reserve_scratch(positions * channels * sizeof(float));
    const size_t scratch =
        preparation.reserve_scratch(preparation.threads() * gemm.scratch_bytes());
    return [=](const Buffers& buffers) {
      const float* packed = filter.get(buffers);
      const kernels::Epilogue epilogue{.bias = buffers.in<float>(Bias)};
      auto* rows = buffers.scratch<float>(rows_at);
      auto* sums = buffers.scratch<float>(sums_at);
      for (int64_t index = 0; index < windows.window.batch; ++index) {
        buffers.team().for_ranges(positions, 8 * length + 1, [&](size_t begin, size_t end) {
          for (size_t i = begin; i < end; ++i)
            windows.read(buffers, index, static_cast<int64_t>(i), rows + i * length);
        });
        for (size_t group = 0; group < groups; ++group) {
          const size_t column = group * matrix.columns;
          gemm.run(buffers.team(), rows + group * matrix.run, length,
                   {packed + group * packed_size, sums + column, channels, epilogue.at(0, column)},
                   buffers.scratch(scratch));
        }
        kernels::transpose_words(sums, channels,
                                 buffers.out<float>() + index * channels * positions, positions,
                                 positions, channels);
      }
    };
  }

 private:
  SlidingWindow window_;
  int64_t groups_;
  int64_t offset_groups_;
};

}  // namespace

void register_columns(Registry& registry) {
  registry.add<Col2Im>("Col2Im");
  registry.add<DeformConv>("DeformConv");
}

}  // namespace kerf::ops

#include "kernels/transposed_convolution.h"

#include <algorithm>

#include "ops/linear/fusable.h"
#include "ops/linear/packed_input.h"
#include "ops/registry.h"
#include "ops/shape_rules.h"
#include "ops/spatial/channels_last.h"
#include "ops/spatial/sliding_window.h"
#include "tensor/shape.h"

namespace kerf::ops {
namespace {

using kernels::Spreading;

/// The attributes and the shape rule, for either order of channels.
class Geometry {
 public:
  explicit Geometry(const Attributes& attributes)
      : window_(attributes), groups_(attributes.integer("group", 1)) {
    if (groups_ < 1) fail(ErrorCode::InvalidModel, "it has {} groups", groups_);
  }

  Dims output_dims(const Operands& inputs, ChannelOrder order) const {
    ImageDims image = ImageDims::of(inputs.dims(0), order);
    const Dims& filter = inputs.dims(1);
    if (filter.size() != inputs.rank(0))
      fail(ErrorCode::InvalidModel, "its input and its weights must have the same number of axes");
    if (differ(image.channels, filter[0])) {
      fail(ErrorCode::InvalidModel, "its weights expect {} input channels, but the input has {}",
           filter[0].number(), image.channels.number());
    }
    require_channel_groups(filter[0], groups_);
    image.channels = filter[1] * groups_;
    if (inputs.has(2)) inputs.require_count(2, image.channels);
    image.space = window_.spread_space(image.space, window_.kernel_of(filter));
    return image.joined(order);
  }

  Spreading resolve(const Operands& inputs, ChannelOrder order) const {
    const Shape filter = inputs.shape(1);
    return {.window = window_.resolve_spread(ImageDims::of(to_dims(inputs.shape(0)), order),
                                             window_.kernel_of(inputs.dims(1))),
            .groups = static_cast<size_t>(groups_),
            .in_channels = static_cast<size_t>(filter[0] / groups_),
            .out_channels = static_cast<size_t>(filter[1])};
  }

  double flops_per_output(const Operands& inputs, ChannelOrder order) const {
    const Spreading shape = resolve(inputs, order);
    return 2 * static_cast<double>(shape.in_channels * shape.window.taps()) *
           static_cast<double>(output_plane(shape.window)) /
           static_cast<double>(std::max<int64_t>(input_plane(shape.window), 1));
  }

 private:
  SlidingWindow window_;
  int64_t groups_;
};

class ChannelsLastConvTranspose final : public FusableLayer {
 public:
  explicit ChannelsLastConvTranspose(Geometry geometry, const Fusion& fusion = {})
      : FusableLayer({.strided = {0, kResidual}, .strided_output = true}, fusion),
        geometry_(std::move(geometry)) {}

  OperatorPtr with(const Fusion& fusion) const override {
    return std::make_shared<ChannelsLastConvTranspose>(geometry_, fusion);
  }

  void infer(Inference& inference) const override {
    inference.output().type = ElementType::Float32;
    const Dims dims = geometry_.output_dims(inference, ChannelOrder::Last);
    inference.output().dims = dims;
    check_epilogue(inference, dims);
  }

  double flops_per_output(const Operands& inputs) const override {
    return geometry_.flops_per_output(inputs, ChannelOrder::Last);
  }

  Kernel prepare(Preparation& preparation) const override {
    const auto algorithm = std::make_shared<const kernels::TransposedConvolution>(
        geometry_.resolve(preparation, ChannelOrder::Last), preparation.row_stride(0),
        preparation.threads());
    const PackedInput filter(
        preparation, 1, algorithm->filter_layout(), algorithm->packed_filter_size(),
        [algorithm](const void* source, float* packed) { algorithm->pack_filter(source, packed); });
    const size_t scratch = preparation.reserve_scratch(algorithm->scratch_bytes());
    return [=, epilogue = plan_epilogue(preparation),
            out_stride = preparation.output().row_stride](const Buffers& buffers) {
      algorithm->run(buffers.team(), {.in = buffers.in<float>(0),
                                      .filter = filter.get(buffers),
                                      .out = {buffers.out<float>(), out_stride},
                                      .epilogue = bind_epilogue(epilogue, buffers),
                                      .scratch = buffers.scratch(scratch)});
    };
  }

 private:
  Geometry geometry_;
};

Kernel float64_spreading(const Spreading& shape) {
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
      : Operator({.widens = true}), geometry_(node.attributes) {}

  void infer(Inference& inference) const override {
    inference.output().dims = geometry_.output_dims(inference, ChannelOrder::First);
  }

  double flops_per_output(const Operands& inputs) const override {
    return geometry_.flops_per_output(inputs, ChannelOrder::First);
  }

  Kernel prepare(Preparation& preparation) const override {
    if (preparation.type(0) == ElementType::Float64)
      return float64_spreading(geometry_.resolve(preparation, ChannelOrder::First));
    return prepare_transposed(ChannelsLastConvTranspose(geometry_), preparation);
  }

 private:
  Geometry geometry_;
};

}  // namespace

OperatorPtr channels_last_transposed_convolution(const Node& node) {
  return std::make_shared<ChannelsLastConvTranspose>(Geometry(node.attributes));
}

void register_transposed_convolution(Registry& registry) {
  registry.add<ConvTranspose>("ConvTranspose");
}

}  // namespace kerf::ops

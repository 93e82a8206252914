#include "kernels/convolution.h"

#include "ops/linear/fusable.h"
#include "ops/linear/packed_input.h"
#include "ops/registry.h"
#include "ops/spatial/channels_last.h"
#include "ops/spatial/sliding_window.h"
#include "tensor/shape.h"

namespace kerf::ops {
namespace {

/// The attributes and the shape rule, for either order of channels.
class Geometry {
 public:
  explicit Geometry(const Attributes& attributes)
      : window_(attributes), groups_(attributes.integer("group", 1)) {
    if (groups_ < 1) fail(ErrorCode::InvalidModel, "it has {} groups", groups_);
  }

  Dims output_dims(const Operands& inputs, ChannelOrder order) const {
    const ImageDims image = ImageDims::of(inputs.dims(0), order);
    const Dims& filter = inputs.dims(1);
    if (filter.size() != inputs.rank(0)) {
      fail(ErrorCode::InvalidModel, "its input and its weights must have the same number of axes");
    }
    if (differ(image.channels, filter[1] * groups_)) {
      fail(ErrorCode::InvalidModel, "its weights expect {} input channels, but the input has {}",
           (filter[1] * groups_).number(), image.channels.number());
    }
    if (filter[0].is_number() && filter[0].number() % groups_ != 0) {
      fail(ErrorCode::InvalidModel, "{} output channels cannot form {} groups", filter[0].number(),
           groups_);
    }
    if (inputs.has(FusableLayer::kBias)) inputs.require_count(FusableLayer::kBias, filter[0]);
    return ImageDims{image.batch, filter[0], window_.output_space(image.space, kernel(inputs))}
        .joined(order);
  }

  kernels::ConvolutionShape resolve(const Preparation& preparation, ChannelOrder order) const {
    const ImageDims image = ImageDims::of(preparation.dims(0), order);
    return {.window = window_.resolve(image, kernel(preparation)),
            .in_channels = static_cast<size_t>(image.channels.number()),
            .out_channels = static_cast<size_t>(preparation.shape(1)[0]),
            .groups = static_cast<size_t>(groups_),
            .in_stride = preparation.row_stride(0)};
  }

  static double flops_per_output(const Operands& inputs) {
    return 2 * static_cast<double>(element_count(inputs.shape(1), 1, inputs.rank(1)));
  }

 private:
  Shape kernel(const Operands& inputs) const { return window_.kernel_of(inputs.dims(1)); }

  SlidingWindow window_;
  int64_t groups_;
};

class ChannelsLastConv final : public FusableLayer {
 public:
  explicit ChannelsLastConv(Geometry geometry, const Fusion& fusion = {})
      : FusableLayer({.strided = {0, kResidual}, .strided_output = true}, fusion),
        geometry_(std::move(geometry)) {}

  OperatorPtr with(const Fusion& fusion) const override {
    return std::make_shared<ChannelsLastConv>(geometry_, fusion);
  }

  void infer(Inference& inference) const override {
    inference.output().type = ElementType::Float32;
    const Dims dims = geometry_.output_dims(inference, ChannelOrder::Last);
    inference.output().dims = dims;
    check_epilogue(inference, dims);
  }

  double flops_per_output(const Operands& inputs) const override {
    return Geometry::flops_per_output(inputs);
  }

  Kernel prepare(Preparation& preparation) const override {
    const std::shared_ptr<const kernels::Convolution> algorithm = kernels::Convolution::choose(
        geometry_.resolve(preparation, ChannelOrder::Last), preparation.threads());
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

Kernel float64_kernel(const kernels::ConvolutionShape& shape) {
  return [shape](const Buffers& buffers) {
    const kernels::Window& window = shape.window;
    const size_t depth = shape.in_channels / shape.groups;
    const int64_t pixels = input_plane(window);
    const int64_t positions = output_plane(window);
    buffers.team().for_each(window.batch * shape.out_channels, [&](size_t plane, size_t) {
      const size_t channel = plane % shape.out_channels;
      const size_t group = plane / (shape.out_channels / shape.groups);
      const double* in = buffers.in<double>(0) + group * depth * pixels;
      const double* filter = buffers.in<double>(1) + channel * depth * window.taps();
      for (int64_t position = 0; position < positions; ++position) {
        double sum = buffers.in(2) ? buffers.in<double>(2)[channel] : 0;
        for_each_tap(window, position, [&](int64_t tap, int64_t pixel) {
          for (size_t i = 0; i < depth; ++i)
            sum += in[i * pixels + pixel] * filter[i * window.taps() + tap];
        });
        buffers.out<double>()[plane * positions + position] = sum;
      }
    });
  };
}

class Conv final : public Operator {
 public:
  explicit Conv(const Node& node) : Operator({.widens = true}), geometry_(node.attributes) {}

  void infer(Inference& inference) const override {
    inference.output().dims = geometry_.output_dims(inference, ChannelOrder::First);
  }

  double flops_per_output(const Operands& inputs) const override {
    return Geometry::flops_per_output(inputs);
  }

  Kernel prepare(Preparation& preparation) const override {
    if (preparation.type(0) == ElementType::Float64)
      return float64_kernel(geometry_.resolve(preparation, ChannelOrder::First));
    return prepare_transposed(ChannelsLastConv(geometry_), preparation);
  }

 private:
  Geometry geometry_;
};

}  // namespace

OperatorPtr channels_last_convolution(const Node& node) {
  return std::make_shared<ChannelsLastConv>(Geometry(node.attributes));
}

void register_convolution(Registry& registry) { registry.add<Conv>("Conv"); }

}  // namespace kerf::ops

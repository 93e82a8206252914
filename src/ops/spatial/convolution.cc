#include "kernels/convolution.h"

#include "ops/linear/fusable.h"
#include "ops/linear/packed_input.h"
#include "ops/registry.h"
#include "ops/spatial/channels_last.h"
#include "ops/spatial/convolution_geometry.h"
#include "tensor/shape.h"

namespace kerf::ops {
namespace {

class ChannelsLastConv final : public FusableLayer {
 public:
  explicit ChannelsLastConv(ConvolutionGeometry geometry, const Fusion& fusion = {})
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
    return ConvolutionGeometry::flops_per_output(inputs);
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
  ConvolutionGeometry geometry_;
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
    const Dims dims = geometry_.output_dims(inference, ChannelOrder::First);
    if (inference.has(FusableLayer::kBias)) inference.require_count(FusableLayer::kBias, dims[1]);
    inference.output().dims = dims;
  }

  double flops_per_output(const Operands& inputs) const override {
    return ConvolutionGeometry::flops_per_output(inputs);
  }

  Kernel prepare(Preparation& preparation) const override {
    if (preparation.type(0) == ElementType::Float64)
      return float64_kernel(geometry_.resolve(preparation, ChannelOrder::First));
    return prepare_transposed(ChannelsLastConv(geometry_), preparation);
  }

 private:
  ConvolutionGeometry geometry_;
};

}  // namespace

OperatorPtr channels_last_convolution(const Node& node) {
  return std::make_shared<ChannelsLastConv>(ConvolutionGeometry(node.attributes));
}

void register_convolution(Registry& registry) { registry.add<Conv>("Conv"); }

}  // namespace kerf::ops

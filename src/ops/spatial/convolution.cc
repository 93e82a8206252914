#include "kernels/convolution.h"

#include "ops/registry.h"
#include "ops/spatial/channels_last.h"
#include "ops/spatial/convolution_layers.h"
#include "tensor/shape.h"

namespace kerf::ops {
namespace {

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
    return prepare_transposed(ConvolutionLayers({.layers = {{geometry_}}}), preparation);
  }

 private:
  ConvolutionGeometry geometry_;
};

}  // namespace

OperatorPtr channels_last_convolution(const Node& node) {
  return std::make_shared<ConvolutionLayers>(
      ConvolutionLayers::Parts{.layers = {{ConvolutionGeometry(node.attributes)}}});
}

void register_convolution(Registry& registry) { registry.add<Conv>("Conv"); }

}  // namespace kerf::ops

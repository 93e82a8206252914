#include "ops/spatial/convolution_layers.h"

#include <algorithm>
#include <array>

#include "kernels/channel_loops.h"
#include "kernels/convolution_chain.h"
#include "ops/linear/packed_input.h"

namespace kerf::ops {
namespace {

using kernels::ConvolutionChain;

/// Turns the sums of the rows of pixels into the mean of each image.
void average_rows(const kernels::ConvolutionShape& shape, const float* row_sums, float* means) {
  const size_t channels = shape.out_channels;
  const auto rows = static_cast<size_t>(shape.window.height.output);
  const auto pixels = static_cast<float>(output_plane(shape.window));
  for (int64_t image = 0; image < shape.window.batch; ++image) {
    std::fill_n(means, channels, 0.0F);
    kernels::add_pixels({row_sums, channels}, rows, channels, means);
    for (size_t channel = 0; channel < channels; ++channel) means[channel] /= pixels;
    row_sums += rows * channels;
    means += channels;
  }
}

}  // namespace

template <typename Visitor>
Dims ConvolutionLayers::for_layers(const Operands& inputs, const Visitor& visit) const {
  Facts image{.type = ElementType::Float32, .dims = inputs.dims(0)};
  ChannelOrder order = parts_.input_order;
  for (size_t index = 0; index < parts_.layers.size(); ++index) {
    const std::array<const Facts*, 2> facts = {&image, &inputs[weights_of(index)]};
    const Operands operands(facts);
    Dims dims = parts_.layers[index].geometry.output_dims(operands, order);
    if (order == ChannelOrder::First) dims = ImageDims::of(dims, order).joined(ChannelOrder::Last);
    visit(index, operands, order);
    image.dims = std::move(dims);
    order = ChannelOrder::Last;
  }
  return std::move(image.dims).value();
}

OperatorPtr ConvolutionLayers::with(const Fusion& fusion) const {
  Parts parts = parts_;
  parts.layers.back().fusion = fusion;
  return std::make_shared<ConvolutionLayers>(std::move(parts));
}

void ConvolutionLayers::infer(Inference& inference) const {
  for (size_t i = 0; i < inference.output_count(); ++i)
    inference.output(i).type = ElementType::Float32;
  Dims dims = for_layers(inference, [&](size_t index, const Operands& layer, ChannelOrder) {
    const size_t bias = weights_of(index) + 1;
    if (inference.has(bias)) inference.require_count(bias, layer.dims(1)[0]);
  });
  inference.output().dims = dims;
  check_epilogue(inference, dims);
  if (inference.has(kScale)) {
    const Dims& image = inference.dims(0);
    const Dim count = product(inference.dims(kScale));
    if (differ(count, image.back())) inference.require_count(kScale, image.front() * image.back());
    if (inference.has(kShift)) inference.require_count(kShift, image.back());
  }
  if (parts_.has_means) {
    std::fill(dims.begin() + 1, dims.end() - 1, Dim(1));
    inference.output(1).dims = dims;
  }
}

double ConvolutionLayers::flops_per_output(const Operands& inputs) const {
  // A layer's results are counted as the next one's input.
  double total = 0;
  double per_output = 0;
  const auto count = [](const Dims& dims) { return static_cast<double>(product(dims).number()); };
  const Dims result = for_layers(inputs, [&](size_t, const Operands& layer, ChannelOrder) {
    total += per_output * count(layer.dims(0));
    per_output = ConvolutionGeometry::flops_per_output(layer);
  });
  return per_output + total / std::max(count(result), 1.0);
}

Kernel ConvolutionLayers::prepare(Preparation& preparation) const {
  std::vector<kernels::ConvolutionShape> shapes;
  for_layers(preparation, [&](size_t index, const Operands& layer, ChannelOrder order) {
    shapes.push_back(parts_.layers[index].geometry.resolve(layer, order));
    shapes.back().filter_type = PackedInput::narrowest_type(layer, 1);
    if (layer.knows_values(1)) shapes.back().precision = preparation.precision();
  });
  shapes.front().reads_planes = parts_.input_order == ChannelOrder::First;
  shapes.front().has_prologue = preparation.has(kScale);
  shapes.front().in_stride = preparation.row_stride(0);
  const auto chain =
      std::make_shared<const ConvolutionChain>(shapes, preparation.threads(), parts_.saves_memory);

  // All that is the same in every run.
  ConvolutionChain::Operands planned{};
  std::vector<PackedInput> filters;
  std::vector<size_t> biases;
  for (size_t index = 0; index < shapes.size(); ++index) {
    const kernels::Convolution& algorithm = chain->layer(index);
    filters.emplace_back(preparation, weights_of(index), algorithm.filter_layout(),
                         algorithm.filter_type(), algorithm.packed_filter_size(),
                         [chain, index](const void* source, void* packed) {
                           chain->layer(index).pack_filter(source, packed);
                         });
    biases.push_back(weights_of(index) + 1);
    planned.layers[index].epilogue.activation = parts_.layers[index].fusion.activation;
  }
  const size_t last = shapes.size() - 1;
  planned.layers[last].epilogue = plan_epilogue(preparation);
  planned.out.stride = preparation.output().row_stride;
  planned.prologue.activation = parts_.prologue_activation;
  if (preparation.has(kScale) && preparation.count(kScale) != shapes.front().in_channels)
    planned.prologue.scale_stride = shapes.front().in_channels;

  const kernels::ConvolutionShape& result = shapes.back();
  const size_t scratch = preparation.reserve_scratch(chain->scratch_bytes());
  const size_t row_sums = preparation.reserve_scratch(
      parts_.has_means ? result.window.output_rows() * result.out_channels * sizeof(float) : 0);
  return [=](const Buffers& buffers) {
    ConvolutionChain::Operands operands = planned;
    operands.in = buffers.in<float>(0);
    operands.prologue.scale = buffers.in<float>(kScale);
    operands.prologue.shift = buffers.in<float>(kShift);
    for (size_t index = 0; index <= last; ++index) {
      operands.layers[index].filter = filters[index].get<void>(buffers);
      operands.layers[index].epilogue.bias = buffers.in<float>(biases[index]);
    }
    operands.layers[last].epilogue.residual = buffers.in<float>(kResidual);
    operands.out.data = buffers.out<float>();
    operands.scratch = buffers.scratch(scratch);
    auto* const means = buffers.out<float>(1);
    if (means) operands.row_sums = buffers.scratch<float>(row_sums);
    chain->run(buffers.team(), operands);
    if (means) average_rows(result, operands.row_sums, means);
  };
}

}  // namespace kerf::ops

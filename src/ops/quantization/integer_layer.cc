#include "ops/quantization/integer_layer.h"

#include "kernels/integer_convolution.h"
#include "ops/linear/product_shape.h"

namespace kerf::ops {

OperatorPtr IntegerLayer::with(const Fusion& fusion) const {
  Parts parts = parts_;
  parts.fusion = fusion;
  return std::make_shared<IntegerLayer>(std::move(parts));
}

Dims IntegerLayer::output_dims(const Operands& inputs) const {
  if (parts_.geometry) return parts_.geometry->output_dims(inputs, ChannelOrder::Last);
  return dense_dims(inputs.dims(0), inputs.dims(1), parts_.has_channels_first);
}

void IntegerLayer::infer(Inference& inference) const {
  inference.output().type = parts_.lookup  ? parts_.lookup->type
                            : parts_.codes ? parts_.codes->type
                                           : ElementType::Float32;
  const Dims dims = output_dims(inference);
  inference.output().dims = dims;
  check_epilogue(inference, dims);
  if (inference.has(kZeroPoint)) inference.require_count(kZeroPoint, 1);
  for (size_t input = kWeightZeroPoints; input < kInputCount; ++input) {
    if (inference.has(input) && differ(product(inference.dims(input)), 1))
      inference.require_count(input, dims.back());
  }
}

double IntegerLayer::flops_per_output(const Operands& inputs) const {
  return parts_.geometry ? ConvolutionGeometry::flops_per_output(inputs)
                         : 2 * static_cast<double>(inputs.shape(0).back());
}

kernels::ConvolutionShape IntegerLayer::resolve(const Preparation& preparation) const {
  if (parts_.geometry) return parts_.geometry->resolve(preparation, ChannelOrder::Last);
  const Shape shape = preparation.shape(0);
  const auto rows = static_cast<int64_t>(element_count(shape, 0, shape.size() - 1));
  return {.window = {.width = {.input = rows, .output = rows}},
          .in_channels = static_cast<size_t>(shape.back()),
          .out_channels = static_cast<size_t>(preparation.output().shape.back()),
          .in_stride = 0};
}

Kernel IntegerLayer::prepare(Preparation& preparation) const {
  using kernels::IntegerConvolution;
  kernels::ConvolutionShape shape = resolve(preparation);
  shape.in_stride = preparation.row_stride(0);
  const std::shared_ptr<const IntegerConvolution> algorithm = IntegerConvolution::choose(
      shape, {.flip = flip_of(preparation.type(1)), .is_transposed = !parts_.has_channels_first},
      preparation.threads());
  const WeightHandle filter = preparation.take_packed(
      1, {.name = algorithm->filter_layout(),
          .bytes = algorithm->packed_filter_bytes(),
          .pack = [algorithm](const Tensor& source, void* packed) {
            algorithm->pack_filter(static_cast<const uint8_t*>(source.data()), packed);
          }});
  std::array<size_t, kInputCount> counts{};
  for (size_t input = kWeightZeroPoints; input < kInputCount; ++input)
    counts[input] = preparation.has(input) ? preparation.count(input) : 0;

  return
      [=, type = preparation.type(0), epilogue = plan_epilogue(preparation), codes = parts_.codes,
       lookup = parts_.lookup, stride = preparation.output().row_stride,
       scratch = preparation.reserve_scratch(algorithm->scratch_bytes())](const Buffers& buffers) {
        const auto given = [&]<typename T>(size_t input, T) {
          return std::span(buffers.in<T>(input), counts[input]);
        };
        algorithm->run(buffers.team(),
                       {.in = buffers.in<uint8_t>(0),
                        .in_coding = coding_of(type, 1, buffers.in<uint8_t>(kZeroPoint)),
                        .filter = filter.data(),
                        .filter_zeros = given(kWeightZeroPoints, uint8_t()),
                        .offsets = given(kOffsets, int32_t()),
                        .factors = {given(kFactors, float()), given(kFactors + 1, float())},
                        .epilogue = bind_epilogue(epilogue, buffers),
                        .out_coding = codes ? std::optional(codes->coding) : std::nullopt,
                        .table = lookup ? &lookup->table : nullptr,
                        .out = buffers.out(),
                        .out_stride = stride,
                        .scratch = buffers.scratch(scratch)});
      };
}

}  // namespace kerf::ops

#include "providers/xnnpack/convolution.h"

#include <cmath>

#include "base/fail.h"
#include "kernels/strided_copy.h"
#include "ops/quantization/code_operators.h"
#include "tensor/types.h"

namespace kerf::xnnpack {
namespace {

/// XNNPACK numbers the values of a subgraph in the order of their definition.
enum ValueId : uint32_t { Image, Output, Filter, Bias };

Shape filter_shape(const Convolution& layer) {
  return {std::ssize(layer.bias), layer.window.height.kernel, layer.window.width.kernel,
          layer.image.shape[3] / layer.groups};
}

Tensor filter_from(const Convolution& layer, const WeightPtr& weights) {
  Tensor filter(weights->type(), filter_shape(layer));
  Team alone;
  kernels::StridedCopy::transposing(layer.weight_shape, layer.weight_order,
                                    element_size(filter.type()))
      .run(alone, weights->unaligned_values().data(), filter.mutable_data());
  weights->release_pages();
  return filter;
}

/// Of each output channel's weights.
std::vector<kernels::Coding> weight_codings(const Convolution& layer) {
  const WeightCodes& weights = layer.codes.value();
  const Tensor zeros = weights.zeros ? weights.zeros->values() : Tensor();
  const auto* zero = static_cast<const uint8_t*>(zeros.data());
  std::vector<kernels::Coding> codings(layer.bias.size());
  for (size_t i = 0; i < codings.size(); ++i) {
    codings[i] = ops::coding_of(weights.codes->type(), weights.scales[i % weights.scales.size()],
                                zero ? zero + i % zeros.size() : nullptr);
  }
  return codings;
}

xnn_status define_node(const Api& api, xnn_subgraph_t subgraph, const Convolution& layer,
                       kernels::Bounds bounds) {
  const kernels::WindowAxis& height = layer.window.height;
  const kernels::WindowAxis& width = layer.window.width;
  const size_t inputs = layer.image.shape[3] / layer.groups;
  const size_t outputs = layer.bias.size() / layer.groups;
  if (!layer.is_transposed) {
    return api.xnn_define_convolution_2d(
        subgraph, height.pad_begin, padding_after(width), padding_after(height), width.pad_begin,
        height.kernel, width.kernel, height.stride, width.stride, height.dilation, width.dilation,
        layer.groups, inputs, outputs, bounds.low, bounds.high, Image, Filter, Bias, Output, 0);
  }
  const auto adjustment = [](const kernels::WindowAxis& axis) {
    return axis.input + axis.pad_begin + padding_after(axis) - axis.covered(axis.output);
  };
  return api.xnn_define_deconvolution_2d(
      subgraph, height.pad_begin, padding_after(width), padding_after(height), width.pad_begin,
      adjustment(height), adjustment(width), height.kernel, width.kernel, height.stride,
      width.stride, height.dilation, width.dilation, layer.groups, inputs, outputs, bounds.low,
      bounds.high, Image, Filter, Bias, Output, 0);
}

/// XNNPACK has signed weights with a zero point of 0, and unsigned ones with one scale. The image
/// must have the same sign.
bool try_integer_convolution(Lowering& lowering, const Convolution& layer, const Target& target) {
  if (!layer.codes || !layer.image.is_coded() || !target.coding) return false;
  const std::vector<kernels::Coding> codings = weight_codings(layer);
  const bool is_signed = codings[0].zero == kernels::kSignBit;
  bool has_one_scale = true;
  std::vector<float> scales;
  std::vector<float> sum_scales;
  std::vector<int32_t> bias;
  for (const kernels::Coding& coding : codings) {
    const float sum_scale = coding.scale * layer.image.coding.scale;
    const float factor = sum_scale / target.coding->scale;
    const double exact_steps = static_cast<double>(layer.bias[bias.size()]) / sum_scale;
    const double steps = std::round(exact_steps);
    // Outside these bounds XNNPACK overflows, or fails an assertion.
    const bool fits = factor >= 0x1p-31F && factor < 128 && std::fabs(steps) < 0x1p30;
    // A bias of floats is rounded to the steps of the sums, which must not show in the result.
    const bool keeps_bias = std::fabs(steps - exact_steps) * factor < 1.0 / 16;
    if (coding.zero != codings[0].zero || !fits || !keeps_bias) return false;
    has_one_scale &= coding.scale == codings[0].scale;
    scales.push_back(coding.scale);
    sum_scales.push_back(sum_scale);
    bias.push_back(static_cast<int32_t>(steps));
  }
  if (!has_one_scale && (!is_signed || layer.is_transposed)) return false;

  Operand weights = Operand().viewed(filter_shape(layer));
  weights.type = is_signed ? ElementType::Int8 : ElementType::UInt8;
  weights.coding = {codings[0].scale, codings[0].zero, ops::flip_of(weights.type)};
  Tensor filter = filter_from(layer, layer.codes->codes);
  auto* bytes = static_cast<uint8_t*>(filter.mutable_data());
  for (size_t i = 0; filter.type() != weights.type && i < filter.size(); ++i)
    bytes[i] ^= kernels::kSignBit;

  const Api& api = lowering.api();
  return lowering.try_on_codes(
      {lowering.stored_as(weights.type, layer.image)}, target, [&](xnn_subgraph_t subgraph) {
        const std::vector<size_t> dims(weights.shape.begin(), weights.shape.end());
        uint32_t id = 0;
        if (has_one_scale) {
          define_value(api, subgraph, weights, XNN_INVALID_VALUE_ID, 0, bytes);
          api.xnn_define_quantized_tensor_value(subgraph, xnn_datatype_qint32, 0, sum_scales[0], 1,
                                                dims.data(), bias.data(), XNN_INVALID_VALUE_ID, 0,
                                                &id);
        } else {
          api.xnn_define_channelwise_quantized_tensor_value(
              subgraph, xnn_datatype_qcint8, scales.data(), dims.size(), 0, dims.data(), bytes,
              XNN_INVALID_VALUE_ID, 0, &id);
          api.xnn_define_channelwise_quantized_tensor_value(
              subgraph, xnn_datatype_qcint32, sum_scales.data(), 1, 0, dims.data(), bias.data(),
              XNN_INVALID_VALUE_ID, 0, &id);
        }
        return id == Bias ? define_node(api, subgraph, layer, target.bounds)
                          : xnn_status_invalid_parameter;
      });
}

Tensor float_filter(const Convolution& layer) {
  if (layer.floats) return widened(filter_from(layer, layer.floats));
  const Tensor codes = filter_from(layer, layer.codes.value().codes);
  Tensor filter(ElementType::Float32, codes.shape());
  const size_t length = codes.size() / layer.bias.size();
  size_t start = 0;
  for (const kernels::Coding& coding : weight_codings(layer)) {
    kernels::dequantize({static_cast<const uint8_t*>(codes.data()) + start, length}, coding,
                        {static_cast<float*>(filter.mutable_data()) + start, length}, {1, length});
    start += length;
  }
  return filter;
}

}  // namespace

void add_convolution(Lowering& lowering, const Convolution& layer, Target target) {
  const auto size = [&](const kernels::WindowAxis& axis) {
    return layer.is_transposed ? axis.input : axis.output;
  };
  const int64_t channels = std::ssize(layer.bias);
  target.dims = {layer.window.batch, size(layer.window.height), size(layer.window.width), channels};
  refuse_nan(Tensor::borrow(ElementType::Float32, {channels}, layer.bias.data()));
  if (try_integer_convolution(lowering, layer, target)) return;
  const Tensor filter = float_filter(layer);
  refuse_nan(filter);
  target.coding.reset();
  lowering.compute({layer.image}, target, [&](xnn_subgraph_t subgraph) {
    const Api& api = lowering.api();
    define_value(api, subgraph, Operand().viewed(filter.shape()), XNN_INVALID_VALUE_ID, 0,
                 filter.data());
    define_value(api, subgraph, Operand().viewed({channels}), XNN_INVALID_VALUE_ID, 0,
                 layer.bias.data());
    return define_node(api, subgraph, layer, target.bounds);
  });
}

}  // namespace kerf::xnnpack

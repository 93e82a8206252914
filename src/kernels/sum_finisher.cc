#include "kernels/sum_finisher.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "base/memory.h"

namespace kerf::kernels {

size_t channel_array_bytes(size_t channels) {
  return round_up(checked_multiply(channels, sizeof(float)), kAlignment) + kAlignment;
}

SumFinisher::SumFinisher(const IntegerConvolution::Operands& operands, size_t channels,
                         std::byte* scratch)
    : operands_(operands),
      scales_(reinterpret_cast<float*>(scratch)),
      biases_(reinterpret_cast<float*>(scratch + channel_array_bytes(channels))) {
  const Epilogue& epilogue = operands.epilogue;
  const Activation& activation = epilogue.activation;
  float step = 1;
  if (operands.out_coding && !epilogue.residual && activation.kind <= Activation::Kind::Clamp) {
    step = operands.out_coding->scale;
    bounds_ = activation.kind == Activation::Kind::None
                  ? Bounds()
                  : Bounds{activation.alpha / step, activation.beta / step};
  }
  std::fill_n(scratch, scratch_bytes(channels), std::byte{0});
  for (size_t channel = 0; channel < channels; ++channel) {
    scales_[channel] = value_at(operands.factors[0], channel, 1.0F) *
                       value_at(operands.factors[1], channel, 1.0F) / step;
    if (epilogue.bias) biases_[channel] = epilogue.bias[channel] / step;
  }
}

void SumFinisher::finish(void* sums, size_t stride, bool are_floats, size_t pixel, size_t channel,
                         Extent extent) const {
  const Sums scaled{sums, stride, are_floats, scales_ + channel, biases_ + channel};
  const size_t start = pixel * operands_.out_stride + channel;
  const auto finish_floats = [&](Pixels<float> floats) {
    scale_sums(scaled, floats, extent);
    finish_rows(operands_.epilogue.at(pixel, channel), floats.data, floats.stride, extent.rows,
                extent.columns);
  };
  if (!operands_.out_coding) {
    finish_floats({static_cast<float*>(operands_.out) + start, operands_.out_stride});
    return;
  }
  const Pixels<uint8_t> out{static_cast<uint8_t*>(operands_.out) + start, operands_.out_stride};
  if (bounds_) {
    requantize(scaled, *operands_.out_coding, *bounds_, out, extent);
  } else {
    finish_floats({static_cast<float*>(sums), stride});
    quantize({static_cast<float*>(sums), stride}, *operands_.out_coding, out, extent);
  }
  if (operands_.table) look_up({out.data, out.stride}, *operands_.table, out, extent);
}

}  // namespace kerf::kernels

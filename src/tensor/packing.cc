#include "tensor/packing.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "tensor/shape.h"

namespace kerf {

bool is_sub_byte(ElementType type) { return bit_width(type) > 0 && bit_width(type) < 8; }

size_t stored_byte_count(ElementType type, std::span<const int64_t> shape) {
  const auto bits = static_cast<size_t>(bit_width(type));
  return ceil_divide(checked_multiply(element_count(shape), bits), 8);
}

Tensor unpack_bits(ElementType type, const Shape& shape, const void* packed) {
  Tensor tensor(type, shape);
  const auto bits = static_cast<size_t>(bit_width(type));
  const auto* in = static_cast<const uint8_t*>(packed);
  auto* out = static_cast<uint8_t*>(tensor.mutable_data());
  for (size_t i = 0, bit = 0; i < tensor.size(); ++i, bit += bits) {
    const unsigned pair = in[bit / 8] | (bit % 8 + bits > 8 ? in[bit / 8 + 1] << 8 : 0);
    out[i] = static_cast<uint8_t>(pair >> bit % 8 & ((1U << bits) - 1));
  }
  return tensor;
}

Tensor pack_bits(const Tensor& tensor) {
  const auto bits = static_cast<size_t>(bit_width(tensor.type()));
  Tensor packed(ElementType::UInt8,
                {static_cast<int64_t>(stored_byte_count(tensor.type(), tensor.shape()))});
  const std::span<uint8_t> out = packed.mutable_values<uint8_t>();
  std::ranges::fill(out, 0);
  const auto* in = static_cast<const uint8_t*>(tensor.data());
  for (size_t i = 0, bit = 0; i < tensor.size(); ++i, bit += bits) {
    const unsigned pair = (in[i] & ((1U << bits) - 1)) << bit % 8;
    out[bit / 8] |= static_cast<uint8_t>(pair);
    if (bit % 8 + bits > 8) out[bit / 8 + 1] |= static_cast<uint8_t>(pair >> 8);
  }
  return packed;
}

}  // namespace kerf

#include "tensor/convert.h"

#include <algorithm>
#include <array>
#include <bit>

#include "tensor/types.h"

namespace kerf {
namespace {

float from_float16(uint16_t bits) {
  const uint32_t sign = (bits & 0x8000U) << 16;
  const uint32_t magnitude = bits & 0x7fffU;
  if (magnitude >= 0x7c00) return std::bit_cast<float>(sign | 0x7f800000U | magnitude << 13);
  if (magnitude >= 0x400) return std::bit_cast<float>(sign | ((magnitude << 13) + (112U << 23)));
  const float denormal = static_cast<float>(magnitude) * 0x1p-24F;
  return sign != 0 ? -denormal : denormal;
}

/// Drops the low `count` bits, rounding to the nearest even.
uint32_t round_off(uint32_t bits, int count) {
  return (bits + (1U << (count - 1)) - 1 + (bits >> count & 1)) >> count;
}

uint16_t to_float16(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  const uint32_t sign = bits >> 16 & 0x8000U;
  const float magnitude = std::fabs(value);
  uint32_t result = 0x7c00;
  if (std::isnan(value)) {
    result = 0x7e00;
  } else if (magnitude < 0x1p-14F) {
    result = static_cast<uint32_t>(std::nearbyint(magnitude * 0x1p24F));
  } else if (magnitude < 65520.0F) {
    result = round_off((bits & 0x7fffffffU) - (112U << 23), 13);
  }
  return static_cast<uint16_t>(sign | result);
}

float from_bfloat16(uint16_t bits) { return std::bit_cast<float>(uint32_t{bits} << 16); }

uint16_t to_bfloat16(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  return static_cast<uint16_t>(std::isnan(value) ? bits >> 16 | 0x40 : round_off(bits, 16));
}

template <typename To, typename From>
void convert_all(const void* source, void* destination, size_t count) {
  std::transform(static_cast<const From*>(source), static_cast<const From*>(source) + count,
                 static_cast<To*>(destination), convert_number<To, From>);
}

/// Converts by way of `Wide`, which holds every value of `from`, so that the number of loops to
/// compile grows with the number of types and not with its square.
template <typename Wide>
void convert_through(ElementType from, const std::byte* source, ElementType to,
                     std::byte* destination, size_t count) {
  std::array<Wide, 512> wide{};
  for (size_t done = 0; done < count; done += wide.size()) {
    const size_t length = std::min(wide.size(), count - done);
    const void* in = source + done * element_size(from);
    void* out = destination + done * element_size(to);

    if (is_narrow_float(from)) {
      const auto* bits = static_cast<const uint16_t*>(in);
      const auto widen = from == ElementType::Float16 ? from_float16 : from_bfloat16;
      for (size_t i = 0; i < length; ++i) wide[i] = convert_number<Wide>(widen(bits[i]));
    } else {
      visit_number(from == ElementType::Bool ? ElementType::UInt8 : from,
                   [&]<typename T>(T) { convert_all<Wide, T>(in, wide.data(), length); });
    }

    if (is_narrow_float(to)) {
      auto* bits = static_cast<uint16_t*>(out);
      const auto narrow = to == ElementType::Float16 ? to_float16 : to_bfloat16;
      for (size_t i = 0; i < length; ++i) bits[i] = narrow(static_cast<float>(wide[i]));
    } else if (to == ElementType::Bool) {
      convert_all<bool, Wide>(wide.data(), out, length);
    } else {
      visit_number(to, [&]<typename T>(T) { convert_all<T, Wide>(wide.data(), out, length); });
    }
  }
}

}  // namespace

bool is_convertible(ElementType type) {
  return type == ElementType::Bool || (is_integer(type) && bit_width(type) >= 8) ||
         (is_floating(type) && bit_width(type) >= 16);
}

void convert_elements(ElementType from, const void* source, ElementType to, void* destination,
                      size_t count) {
  const auto* in = static_cast<const std::byte*>(source);
  auto* out = static_cast<std::byte*>(destination);
  if (from == to) {
    std::copy_n(in, count * element_size(from), out);
  } else if (from == ElementType::Float64) {
    convert_through<double>(from, in, to, out, count);
  } else if (is_floating(from)) {
    convert_through<float>(from, in, to, out, count);
  } else if (from == ElementType::UInt64) {
    convert_through<uint64_t>(from, in, to, out, count);
  } else {
    convert_through<int64_t>(from, in, to, out, count);
  }
}

Tensor convert(const Tensor& tensor, ElementType type) {
  if (tensor.type() == type) return tensor;
  Tensor result(type, tensor.shape());
  convert_elements(tensor.type(), tensor.data(), type, result.mutable_data(), tensor.size());
  return result;
}

Tensor aligned(const Tensor& tensor) {
  const auto alignment = static_cast<size_t>(std::clamp(bit_width(tensor.type()) / 8, 1, 8));
  return reinterpret_cast<uintptr_t>(tensor.data()) % alignment == 0 ? tensor : tensor.clone();
}

}  // namespace kerf

#include "tensor/convert.h"

#include <algorithm>
#include <array>
#include <bit>

#include "tensor/blockwise.h"
#include "tensor/narrow_floats.h"
#include "tensor/types.h"

namespace kerf {
namespace {

/// The elements that are converted at a time, on the stack.
constexpr size_t kChunk = 512;

bool is_encoded_float(ElementType type) { return is_floating(type) && bit_width(type) < 32; }

/// An integer type of under 8 bits.
struct SmallInteger {
  explicit SmallInteger(ElementType type)
      : mask((1 << bit_width(type)) - 1),
        sign(type == ElementType::Int4 || type == ElementType::Int2 ? mask / 2 + 1 : 0) {}

  int decode(uint8_t bits) const { return ((bits & mask) ^ sign) - sign; }

  /// Integers wrap around. ONNX has no rule for floats beyond the range; as in ml_dtypes, they
  /// become 0.
  template <typename T>
  uint8_t encode(T value) const {
    if constexpr (std::is_floating_point_v<T>) {
      if (!(value > -sign - 1 && value < mask - sign + 1)) return 0;
    }
    return static_cast<int>(value) & mask;
  }

  int mask;
  int sign;
};

/// Rounds towards zero, and sets the lowest bit if that was inexact. Rounding the result to fewer
/// bits gives what rounding `value` itself would.
float round_to_odd(double value) {
  const auto nearest = static_cast<float>(value);
  if (nearest == value || std::isnan(value)) return nearest;
  const uint32_t excess = std::fabs(nearest) > std::fabs(value) ? 1 : 0;
  return std::bit_cast<float>((std::bit_cast<uint32_t>(nearest) - excess) | 1);
}

float round_to_odd(uint64_t value) {
  const int dropped = std::max(40 - std::countl_zero(value), 0);
  const uint64_t kept = value >> dropped;
  return static_cast<float>((kept | uint64_t{kept << dropped != value}) << dropped);
}

float round_to_odd(int64_t value) {
  const auto bits = static_cast<uint64_t>(value);
  return value < 0 ? -round_to_odd(0 - bits) : round_to_odd(bits);
}

float round_to_odd(float value) { return value; }

template <typename To, typename From>
void convert_all(const void* source, void* destination, size_t count) {
  const auto* in = static_cast<const From*>(source);
  fill_blockwise(static_cast<To*>(destination), count,
                 [in](size_t i) { return convert_number<To>(in[i]); });
}

/// Reads at most kChunk elements.
template <typename Wide>
void read(ElementType type, const void* source, Wide* wide, size_t count) {
  if (is_encoded_float(type)) {
    std::array<float, kChunk> floats;
    decode_floats(type, source, floats.data(), count);
    convert_all<Wide, float>(floats.data(), wide, count);
  } else if (is_integer(type) && bit_width(type) < 8) {
    const auto* bytes = static_cast<const uint8_t*>(source);
    fill_blockwise(wide, count,
                   [=, small = SmallInteger(type)](size_t i) { return small.decode(bytes[i]); });
  } else {
    visit_number(type == ElementType::Bool ? ElementType::UInt8 : type,
                 [&]<typename T>(T) { convert_all<Wide, T>(source, wide, count); });
  }
}

/// Writes at most kChunk elements.
template <typename Wide>
void write(const Wide* wide, ElementType type, void* destination, size_t count,
           Narrowing narrowing) {
  if (is_encoded_float(type)) {
    std::array<float, kChunk> floats;
    for (size_t i = 0; i < count; ++i) floats[i] = round_to_odd(wide[i]);
    encode_floats(floats.data(), type, destination, count, narrowing);
  } else if (is_integer(type) && bit_width(type) < 8) {
    auto* bytes = static_cast<uint8_t*>(destination);
    const SmallInteger small(type);
    for (size_t i = 0; i < count; ++i) bytes[i] = small.encode(wide[i]);
  } else if (type == ElementType::Bool) {
    convert_all<bool, Wide>(wide, destination, count);
  } else {
    visit_number(type, [&]<typename T>(T) { convert_all<T, Wide>(wide, destination, count); });
  }
}

/// Converts by way of `Wide`, which holds every value of `from` or is `to` itself, so that the
/// number of loops to compile grows with the number of types and not with its square.
template <typename Wide>
void convert_through(ElementType from, const std::byte* source, ElementType to,
                     std::byte* destination, size_t count, Narrowing narrowing) {
  std::array<Wide, kChunk> wide;
  for (size_t done = 0; done < count; done += kChunk) {
    const size_t length = std::min(kChunk, count - done);
    const void* in = source + done * element_size(from);
    void* out = destination + done * element_size(to);
    if (to == element_type_of<Wide>) {
      read(from, in, static_cast<Wide*>(out), length);
    } else {
      read(from, in, wide.data(), length);
      write(wide.data(), to, out, length, narrowing);
    }
  }
}

}  // namespace

bool is_convertible(ElementType type) {
  return type == ElementType::Bool || is_integer(type) || is_floating(type);
}

void convert_elements(ElementType from, const void* source, ElementType to, void* destination,
                      size_t count, Narrowing narrowing) {
  const auto* in = static_cast<const std::byte*>(source);
  auto* out = static_cast<std::byte*>(destination);
  if (from == to) {
    std::copy_n(in, count * element_size(from), out);
  } else if (to == ElementType::Float32 && is_encoded_float(from)) {
    decode_floats(from, source, static_cast<float*>(destination), count);
  } else if (from == ElementType::Float32 && is_encoded_float(to)) {
    encode_floats(static_cast<const float*>(source), to, destination, count, narrowing);
  } else if (from == ElementType::Float64) {
    convert_through<double>(from, in, to, out, count, narrowing);
  } else if (is_floating(from) || to == ElementType::Float32) {
    convert_through<float>(from, in, to, out, count, narrowing);
  } else if (from == ElementType::UInt64) {
    convert_through<uint64_t>(from, in, to, out, count, narrowing);
  } else {
    convert_through<int64_t>(from, in, to, out, count, narrowing);
  }
}

void convert_elements(ElementType from, const void* source, ElementType to, void* destination,
                      size_t count) {
  convert_elements(from, source, to, destination, count, Narrowing());
}

Tensor convert(const Tensor& tensor, ElementType type) {
  if (tensor.type() == type) return tensor;
  Tensor result(type, tensor.shape());
  convert_elements(tensor.type(), tensor.data(), type, result.mutable_data(), tensor.size());
  return result;
}

bool is_aligned(ElementType type, const void* elements) {
  const auto alignment = static_cast<size_t>(std::clamp(bit_width(type) / 8, 1, 8));
  return reinterpret_cast<uintptr_t>(elements) % alignment == 0;
}

Tensor aligned(const Tensor& tensor) {
  return is_aligned(tensor.type(), tensor.data()) ? tensor : tensor.clone();
}

}  // namespace kerf

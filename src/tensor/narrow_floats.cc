#include "tensor/narrow_floats.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

#include "tensor/blockwise.h"
#include "tensor/types.h"

namespace kerf {
namespace {

// The layout of a float32. Its magnitudes are ordered as their bits are.
constexpr int kMantissaBits = 23;
constexpr int kBias = 127;
constexpr int32_t kInfinity = 0x7f800000;
constexpr int32_t kNan = 0x7fc00000;

constexpr int32_t bits_of(float value) { return std::bit_cast<int32_t>(value); }
constexpr int32_t magnitude_of(float value) { return bits_of(value) & 0x7fffffff; }
constexpr float float_of(int32_t bits) { return std::bit_cast<float>(bits); }
constexpr int32_t power_of_two(int exponent) { return (exponent + kBias) << kMantissaBits; }

/// `condition ? a : b`, in a form that the compiler does not turn into a branch.
constexpr int32_t select(bool condition, int32_t a, int32_t b) {
  return b ^ ((a ^ b) & -int32_t{condition});
}

/// Drops the low `count` bits, rounding to the nearest even.
constexpr uint32_t round_off(uint32_t bits, int count) {
  return (bits + (1U << (count - 1)) - 1 + (bits >> count & 1)) >> count;
}

/// The finite magnitudes of a binary floating-point type, whose denormals are normal in float32.
struct Scale {
  int mantissa_bits;
  int bias;

  constexpr int dropped_bits() const { return kMantissaBits - mantissa_bits; }
  constexpr int32_t rebias() const { return (kBias - bias) << kMantissaBits; }
  /// The exponent of the least denormal.
  constexpr int least_exponent() const { return 1 - bias - mantissa_bits; }

  constexpr int32_t decode(int32_t code) const {
    const float denormal = static_cast<float>(code) * float_of(power_of_two(least_exponent()));
    return select(code < 1 << mantissa_bits, bits_of(denormal),
                  (code << dropped_bits()) + rebias());
  }

  /// The code goes on growing beyond the type's range.
  constexpr int32_t encode(int32_t magnitude) const {
    // Next to this number float32 has the denormals' spacing, so adding it rounds to one of them.
    const int32_t anchor = power_of_two(least_exponent() + kMantissaBits);
    const int32_t denormal = bits_of(float_of(magnitude) + float_of(anchor)) - anchor;
    return select(magnitude < power_of_two(1 - bias), denormal,
                  static_cast<int32_t>(round_off(magnitude - rebias(), dropped_bits())));
  }
};

constexpr Scale kFloat16{.mantissa_bits = 10, .bias = 15};

inline float from_float16(int32_t bits) {
  const int32_t code = bits & 0x7fff;
  return float_of((bits & 0x8000) << 16 | select(code >= 0x7c00, kInfinity, 0) |
                  kFloat16.decode(code));
}

inline int32_t to_float16(float value) {
  const int32_t code = kFloat16.encode(magnitude_of(value));
  const int32_t special = select(magnitude_of(value) > kInfinity, 0x7e00, 0x7c00);
  return (bits_of(value) >> 16 & 0x8000) | select(code < 0x7c00, code, special);
}

inline int32_t to_bfloat16(float value) {
  return select(magnitude_of(value) > kInfinity, bits_of(value) >> 16 | 0x40,
                static_cast<int32_t>(round_off(bits_of(value), 16)));
}

/// A signed floating-point type of at most 8 bits. The codes are those of positive values.
struct Minifloat {
  ElementType type;
  Scale scale;
  int32_t sign;
  int32_t largest;
  /// What a value beyond the range becomes, unless it saturates: infinity, NaN or the largest.
  int32_t overflow;
  /// What NaN becomes. A type that has none gives 0; one that spells it as -0 has no -0.
  int32_t nan;

  constexpr float decode(int32_t bits) const {
    const int32_t code = bits & (sign - 1);
    if (bits == sign && nan == sign) return float_of(kNan);
    const int32_t special = code == overflow && code != nan ? kInfinity : kNan;
    const int32_t negation = (bits & sign) != 0 ? bits_of(-0.0F) : 0;
    return float_of(negation | (code <= largest ? scale.decode(code) : special));
  }

  int32_t encode(float value, bool saturates) const {
    int32_t code = scale.encode(magnitude_of(value));
    if (code > largest) code = saturates ? largest : overflow;
    if (magnitude_of(value) > kInfinity) code = nan;
    return bits_of(value) < 0 && (code != 0 || nan != sign) ? code | sign : code;
  }
};

constexpr auto kMinifloats = std::to_array<Minifloat>({
    {ElementType::Float8E4M3FN, {3, 7}, 0x80, 0x7e, 0x7f, 0x7f},
    {ElementType::Float8E4M3FNUZ, {3, 8}, 0x80, 0x7f, 0x80, 0x80},
    {ElementType::Float8E5M2, {2, 15}, 0x80, 0x7b, 0x7c, 0x7e},
    {ElementType::Float8E5M2FNUZ, {2, 16}, 0x80, 0x7f, 0x80, 0x80},
    {ElementType::Float6E2M3, {3, 1}, 0x20, 0x1f, 0x1f, 0},
    {ElementType::Float6E3M2, {2, 3}, 0x20, 0x1f, 0x1f, 0},
    {ElementType::Float4E2M1, {1, 1}, 0x08, 0x07, 0x07, 0},
});

/// For each of kMinifloats, the value of every byte.
constexpr auto kMinifloatValues = [] {
  std::array<std::array<float, 256>, kMinifloats.size()> values{};
  for (size_t i = 0; i < values.size(); ++i) {
    for (int32_t bits = 0; bits < 256; ++bits) values[i][bits] = kMinifloats[i].decode(bits);
  }
  return values;
}();

size_t minifloat_index(ElementType type) {
  const auto* found = std::ranges::find(kMinifloats, type, &Minifloat::type);
  if (found == kMinifloats.end()) fail_on_type(type);
  return found - kMinifloats.begin();
}

// A float8e8m0 is the exponent of a float32, except that 0 stands for 2^-127 and 255 for NaN.
constexpr int32_t kLeastPower = 1 << (kMantissaBits - 1);

float from_exponent(int32_t code) {
  return float_of(code == 255 ? kNan : std::max(code << kMantissaBits, kLeastPower));
}

int32_t to_exponent(float value, Narrowing narrowing) {
  int32_t magnitude = magnitude_of(value);
  if (magnitude > kInfinity) return 255;
  if (magnitude < kLeastPower) return narrowing.saturates ? 0 : 255;
  if (magnitude < 2 * kLeastPower) magnitude = 2 * (magnitude - kLeastPower);
  if (narrowing.rounding == Narrowing::Rounding::Up) magnitude += (1 << kMantissaBits) - 1;
  if (narrowing.rounding == Narrowing::Rounding::Nearest) magnitude += 1 << (kMantissaBits - 1);
  return std::min(magnitude >> kMantissaBits, narrowing.saturates ? 254 : 255);
}

}  // namespace

[[gnu::flatten]] void decode_floats(ElementType type, const void* source, float* values,
                                    size_t count) {
  const auto* words = static_cast<const uint16_t*>(source);
  const auto* bytes = static_cast<const uint8_t*>(source);
  if (type == ElementType::Float16) {
    fill_blockwise(values, count, [=](size_t i) { return from_float16(words[i]); });
  } else if (type == ElementType::BFloat16) {
    fill_blockwise(values, count, [=](size_t i) { return float_of(words[i] << 16); });
  } else if (type == ElementType::Float8E8M0) {
    std::transform(bytes, bytes + count, values, from_exponent);
  } else {
    const auto& table = kMinifloatValues[minifloat_index(type)];
    for (size_t i = 0; i < count; ++i) values[i] = table[bytes[i]];
  }
}

[[gnu::flatten]] void encode_floats(const float* values, ElementType type, void* destination,
                                    size_t count, Narrowing narrowing) {
  auto* words = static_cast<uint16_t*>(destination);
  auto* bytes = static_cast<uint8_t*>(destination);
  if (type == ElementType::Float16) {
    fill_blockwise(words, count, [=](size_t i) { return to_float16(values[i]); });
  } else if (type == ElementType::BFloat16) {
    fill_blockwise(words, count, [=](size_t i) { return to_bfloat16(values[i]); });
  } else if (type == ElementType::Float8E8M0) {
    for (size_t i = 0; i < count; ++i) bytes[i] = to_exponent(values[i], narrowing);
  } else {
    const Minifloat format = kMinifloats[minifloat_index(type)];
    for (size_t i = 0; i < count; ++i) bytes[i] = format.encode(values[i], narrowing.saturates);
  }
}

}  // namespace kerf

#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "kerf/export.h"

namespace kerf {

/// The type of a tensor's elements, numbered as in ONNX.
enum class ElementType : int32_t {
  Undefined = 0,
  Float32 = 1,
  UInt8 = 2,
  Int8 = 3,
  UInt16 = 4,
  Int16 = 5,
  Int32 = 6,
  Int64 = 7,
  String = 8,
  Bool = 9,
  Float16 = 10,
  Float64 = 11,
  UInt32 = 12,
  UInt64 = 13,
  Complex64 = 14,
  Complex128 = 15,
  BFloat16 = 16,
  Float8E4M3FN = 17,
  Float8E4M3FNUZ = 18,
  Float8E5M2 = 19,
  Float8E5M2FNUZ = 20,
  UInt4 = 21,
  Int4 = 22,
  Float4E2M1 = 23,
  Float8E8M0 = 24,
  UInt2 = 25,
  Int2 = 26,
  Float6E2M3 = 27,
  Float6E3M2 = 28,

  // Values that are no tensors. A Tensor holds them too: see Tensor::items().
  Sequence = 64,
  Map = 65,
  /// An optional that has no value. One that has is just that value.
  None = 66,
};

/// The type's name as NumPy spells it, such as "float32".
KERF_API std::string_view to_string(ElementType type);

/// The type's name as ONNX spells it, such as "float".
KERF_API std::string_view onnx_name(ElementType type);

/// The type that NumPy calls `name`, or Undefined.
KERF_API ElementType element_type_named(std::string_view name);

/// The bits that one element takes in a file, or 0 if it is no number. In a Tensor, an element of
/// under 8 bits has a byte of its own, and lies in the low bits.
KERF_API int bit_width(ElementType type);

/// The element type that corresponds to the C++ type T, or Undefined.
template <typename T>
inline constexpr ElementType element_type_of = ElementType::Undefined;
template <>
inline constexpr ElementType element_type_of<float> = ElementType::Float32;
template <>
inline constexpr ElementType element_type_of<double> = ElementType::Float64;
template <>
inline constexpr ElementType element_type_of<bool> = ElementType::Bool;
template <>
inline constexpr ElementType element_type_of<std::string_view> = ElementType::String;
template <>
inline constexpr ElementType element_type_of<int8_t> = ElementType::Int8;
template <>
inline constexpr ElementType element_type_of<int16_t> = ElementType::Int16;
template <>
inline constexpr ElementType element_type_of<int32_t> = ElementType::Int32;
template <>
inline constexpr ElementType element_type_of<int64_t> = ElementType::Int64;
template <>
inline constexpr ElementType element_type_of<uint8_t> = ElementType::UInt8;
template <>
inline constexpr ElementType element_type_of<uint16_t> = ElementType::UInt16;
template <>
inline constexpr ElementType element_type_of<uint32_t> = ElementType::UInt32;
template <>
inline constexpr ElementType element_type_of<uint64_t> = ElementType::UInt64;

}  // namespace kerf

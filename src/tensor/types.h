#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <type_traits>

#include "kerf/element_type.h"

namespace kerf {

static_assert(std::endian::native == std::endian::little, "ONNX weights are used in place");

/// The bytes of one element in memory. Throws for what is no tensor.
size_t element_size(ElementType type);

/// Whether a Tensor of this type has elements, as opposed to items or nothing.
bool has_elements(ElementType type);
/// A sequence, a map, or an optional without a value.
bool is_container(ElementType type);

bool is_integer(ElementType type);
/// Any real floating-point type, of any width.
bool is_floating(ElementType type);
/// float16 and bfloat16, which kernels compute with by widening to float32.
bool is_narrow_float(ElementType type);

[[noreturn]] void fail_on_type(ElementType type);

/// Calls `visit(T{})` for the T among `Types` that `type` stands for. Throws if there is none.
template <typename First, typename... Types, typename Visitor>
decltype(auto) visit_among(ElementType type, const Visitor& visit) {
  if (type == element_type_of<First>) return visit(First{});
  if constexpr (sizeof...(Types) > 0) {
    return visit_among<Types...>(type, visit);
  } else {
    fail_on_type(type);
  }
}

template <typename Visitor>
decltype(auto) visit_float(ElementType type, const Visitor& visit) {
  return visit_among<float, double>(type, visit);
}

template <typename Visitor>
decltype(auto) visit_number(ElementType type, const Visitor& visit) {
  return visit_among<float, double, int64_t, int32_t, int16_t, int8_t, uint64_t, uint32_t, uint16_t,
                     uint8_t>(type, visit);
}

/// Calls `visit` with a plain type as large as the elements, for code that only moves them.
template <typename Visitor>
decltype(auto) visit_size(ElementType type, const Visitor& visit) {
  switch (element_size(type)) {
    case 1: return visit(uint8_t{});
    case 2: return visit(uint16_t{});
    case 4: return visit(uint32_t{});
    case 8: return visit(uint64_t{});
    case 16: return visit(std::array<uint64_t, 2>{});
    default: fail_on_type(type);
  }
}

}  // namespace kerf

#include "tensor/types.h"

#include <algorithm>
#include <array>

#include "base/fail.h"

namespace kerf {
namespace {

enum class Family { Other, Integer, Floating };

struct Description {
  std::string_view name;
  std::string_view onnx_name;
  int bits;
  Family family;
};

/// Indexed by ElementType.
constexpr auto kTypes = std::to_array<Description>({
    {"undefined", "undefined", 0, Family::Other},
    {"float32", "float", 32, Family::Floating},
    {"uint8", "uint8", 8, Family::Integer},
    {"int8", "int8", 8, Family::Integer},
    {"uint16", "uint16", 16, Family::Integer},
    {"int16", "int16", 16, Family::Integer},
    {"int32", "int32", 32, Family::Integer},
    {"int64", "int64", 64, Family::Integer},
    {"string", "string", 0, Family::Other},
    {"bool", "bool", 8, Family::Other},
    {"float16", "float16", 16, Family::Floating},
    {"float64", "double", 64, Family::Floating},
    {"uint32", "uint32", 32, Family::Integer},
    {"uint64", "uint64", 64, Family::Integer},
    {"complex64", "complex64", 64, Family::Other},
    {"complex128", "complex128", 128, Family::Other},
    {"bfloat16", "bfloat16", 16, Family::Floating},
    {"float8_e4m3fn", "float8e4m3fn", 8, Family::Floating},
    {"float8_e4m3fnuz", "float8e4m3fnuz", 8, Family::Floating},
    {"float8_e5m2", "float8e5m2", 8, Family::Floating},
    {"float8_e5m2fnuz", "float8e5m2fnuz", 8, Family::Floating},
    {"uint4", "uint4", 4, Family::Integer},
    {"int4", "int4", 4, Family::Integer},
    {"float4_e2m1fn", "float4e2m1", 4, Family::Floating},
    {"float8_e8m0fnu", "float8e8m0", 8, Family::Floating},
    {"uint2", "uint2", 2, Family::Integer},
    {"int2", "int2", 2, Family::Integer},
    {"float6_e2m3fn", "float6e2m3", 6, Family::Floating},
    {"float6_e3m2fn", "float6e3m2", 6, Family::Floating},
});

const Description& description(ElementType type) {
  const auto index = static_cast<size_t>(type);
  return kTypes[index < kTypes.size() ? index : 0];
}

}  // namespace

std::string_view to_string(ElementType type) {
  switch (type) {
    case ElementType::Sequence: return "sequence";
    case ElementType::Map: return "map";
    case ElementType::None: return "none";
    default: return description(type).name;
  }
}

std::string_view onnx_name(ElementType type) { return description(type).onnx_name; }

ElementType element_type_named(std::string_view name) {
  const auto* found = std::ranges::find(kTypes, name, &Description::name);
  return static_cast<ElementType>(found == kTypes.end() ? 0 : found - kTypes.begin());
}

int bit_width(ElementType type) { return description(type).bits; }

size_t element_size(ElementType type) {
  if (!has_elements(type)) fail_on_type(type);
  return type == ElementType::String ? sizeof(std::string_view)
                                     : static_cast<size_t>((bit_width(type) + 7) / 8);
}

bool has_elements(ElementType type) { return bit_width(type) > 0 || type == ElementType::String; }

bool is_container(ElementType type) {
  return type == ElementType::Sequence || type == ElementType::Map || type == ElementType::None;
}

bool is_integer(ElementType type) { return description(type).family == Family::Integer; }

bool is_floating(ElementType type) { return description(type).family == Family::Floating; }

bool is_narrow_float(ElementType type) {
  return type == ElementType::Float16 || type == ElementType::BFloat16;
}

void fail_on_type(ElementType type) {
  fail(ErrorCode::Unsupported, "{} tensors are not supported here; use float32 ones",
       to_string(type));
}

}  // namespace kerf

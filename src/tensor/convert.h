#pragma once

#include <cmath>
#include <cstddef>
#include <limits>
#include <vector>

#include "kerf/tensor.h"

namespace kerf {

/// Converts as ONNX's Cast does. Floats beyond an integer's range, for which C++ has no rule,
/// wrap around as on x86 if they fit 64 bits, and else saturate; NaN becomes 0.
template <typename To, typename From>
To convert_number(From value) {
  if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To> &&
                !std::is_same_v<To, bool>) {
    if (std::isnan(value)) return 0;
    if (value < From{-0x1p63}) return std::numeric_limits<To>::min();
    if (value < From{0x1p63}) return static_cast<To>(static_cast<int64_t>(value));
    if (std::is_same_v<To, uint64_t> && value < From{0x1p64}) return static_cast<To>(value);
    return std::numeric_limits<To>::max();
  } else {
    return static_cast<To>(value);
  }
}

/// Whether convert_elements() reads and writes the type.
bool is_convertible(ElementType type);

/// Converts `count` elements. Narrow floats round to the nearest even.
void convert_elements(ElementType from, const void* source, ElementType to, void* destination,
                      size_t count);

/// `tensor` itself if it has the type already, and else a converted copy.
Tensor convert(const Tensor& tensor, ElementType type);

template <typename T>
std::vector<T> to_vector(const Tensor& tensor) {
  std::vector<T> values(tensor.size());
  convert_elements(tensor.type(), tensor.data(), element_type_of<T>, values.data(), values.size());
  return values;
}

/// `tensor` itself if its elements are aligned, and else a copy. Weights in a file seldom are.
Tensor aligned(const Tensor& tensor);
bool is_aligned(ElementType type, const void* elements);

}  // namespace kerf

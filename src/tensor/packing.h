#pragma once

#include <span>

#include "kerf/tensor.h"

namespace kerf {

/// Whether files hold several of its elements in a byte. In a Tensor each has a byte of its own,
/// and lies in the low bits.
bool is_sub_byte(ElementType type);

/// The bytes that a tensor takes in a file; 0 for strings.
size_t stored_byte_count(ElementType type, std::span<const int64_t> shape);

/// Reads elements that are packed from the low bits up.
Tensor unpack_bits(ElementType type, const Shape& shape, const void* packed);

/// The elements as a file holds them, in a tensor of bytes.
Tensor pack_bits(const Tensor& tensor);

}  // namespace kerf

#pragma once

#include <cstdint>

#include "base/fail.h"
#include "kerf/element_type.h"

namespace kerf::ops {

/// An index from a tensor's data, which may count from the end, as a position on an axis.
inline int64_t resolve_index(int64_t index, int64_t size) {
  if (index < -size || index >= size) {
    fail(ErrorCode::InvalidInput, "the index {} is outside an axis of size {}", index, size);
  }
  return index < 0 ? index + size : index;
}

/// Reads an element of an int32 or int64 tensor.
inline int64_t read_index(const void* indices, ElementType type, size_t position) {
  return type == ElementType::Int32 ? static_cast<const int32_t*>(indices)[position]
                                    : static_cast<const int64_t*>(indices)[position];
}

}  // namespace kerf::ops

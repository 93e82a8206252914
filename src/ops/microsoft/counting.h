#pragma once

#include "ops/composer.h"

/// Parts that compute with sizes and positions, all of them int64.
namespace kerf::ops {

inline Value* scalar(Composer& parts, int64_t value) {
  return parts.constant(Tensor::of({}, Shape{value}));
}

/// The size of one axis, as a scalar.
inline Value* size_of(Composer& parts, Value* value, int64_t axis) {
  return parts.add("Gather", {parts.add("Shape", {value}), scalar(parts, axis)});
}

/// The numbers from 0 up to a scalar.
inline Value* count_to(Composer& parts, Value* count) {
  return parts.add("Range", {scalar(parts, 0), count, scalar(parts, 1)});
}

}  // namespace kerf::ops

#pragma once

#include <cstddef>

#include "kerf/element_type.h"

namespace kerf {

/// What becomes of a value that a floating-point type of 8 bits cannot hold. The defaults are
/// those of Cast.
struct Narrowing {
  enum class Rounding { Up, Down, Nearest };

  /// Whether a value beyond the range becomes the largest one, and not infinity or NaN.
  bool saturates = true;
  /// For float8e8m0, which holds only powers of two. The other types round to the nearest even.
  Rounding rounding = Rounding::Up;
};

/// Reads elements of a floating-point type of under 32 bits, all of which float32 holds exactly.
void decode_floats(ElementType type, const void* source, float* values, size_t count);

/// Writes elements of such a type. The source and the destination must not overlap.
void encode_floats(const float* values, ElementType type, void* destination, size_t count,
                   Narrowing narrowing);

/// The convert_elements() of convert.h, with a choice of how to narrow.
void convert_elements(ElementType from, const void* source, ElementType to, void* destination,
                      size_t count, Narrowing narrowing);

}  // namespace kerf

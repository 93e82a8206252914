#pragma once

#include <cstddef>
#include <cstdint>

namespace kerf::ops {

/// The rotary position embedding of one head.
struct Rotation {
  size_t head_size;
  /// The head's first 2 * pairs elements turn, and the others are copied.
  size_t pairs;
  /// Whether the two of a pair are neighbours, or else lie `pairs` apart.
  bool is_interleaved;
  /// The rows of the tables of cosines and sines.
  int64_t positions;

  /// Throws if the tables lack the position. `out` must not be `in`.
  void apply(const float* in, const float* cosines, const float* sines, int64_t position,
             float* out) const;
};

}  // namespace kerf::ops

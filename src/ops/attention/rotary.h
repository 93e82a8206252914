#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "ops/operands.h"

namespace kerf::ops {

/// The rotary position embedding of one head. A table has a column for each pair of elements that
/// turns, and the rest of the head is copied.
class Rotation {
 public:
  /// The tables of cosines and sines are the input `cosines` and the next. The two of a pair are
  /// neighbours if `is_interleaved`, and else in the two halves of what turns.
  Rotation(Preparation& preparation, size_t cosines, size_t head_size, bool is_interleaved);

  /// The rows of a table.
  int64_t positions() const { return positions_; }

  /// Throws if the tables lack the position. `out` must not be `in`.
  void apply(const Buffers& buffers, const float* in, int64_t position, float* out) const;

 private:
  size_t first_table_;
  size_t head_size_;
  size_t pairs_;
  int64_t positions_;
  bool is_interleaved_;
  /// Tables that are weights are taken, so that narrow ones are widened once and not in each run.
  std::array<WeightHandle, 2> tables_;
};

}  // namespace kerf::ops

#pragma once

#include <cstddef>
#include <optional>

#include "base/thread_pool.h"
#include "tensor/strided_walk.h"

namespace kerf::kernels {

/// Copies elements between two strided arrangements of one shape. Transposing, slicing,
/// broadcasting and joining are all such copies.
class StridedCopy {
 public:
  /// Strides count elements. The source's may be 0 or negative.
  StridedCopy(const Shape& shape, const Shape& source_strides, const Shape& destination_strides,
              size_t element_size);

  /// A copy into a dense tensor whose axis i is the dense source's axis `permutation[i]`.
  static StridedCopy transposing(const Shape& source_shape, const Shape& permutation,
                                 size_t element_size);

  /// The pointers are to the first element walked, and need no alignment.
  void run(Team& team, const void* source, void* destination) const;

 private:
  /// A matrix whose rows are contiguous in the source, and whose columns are in the destination.
  struct Transposition {
    size_t rows;
    size_t columns;
    size_t source_stride;
    size_t destination_stride;
  };

  void transpose(Team& team, const char* source, char* destination) const;
  void copy_tiles(Team& team, const float* source, float* destination) const;

  /// Over the elements, or over the matrices if there is a transposition.
  StridedWalk<2> walk_;
  std::optional<Transposition> transposition_;
  /// Present if the runs are short, or repeat one word. Many are then copied at once, as a tile.
  std::optional<StridedWalk<2>> run_starts_;
  size_t element_size_;
};

}  // namespace kerf::kernels

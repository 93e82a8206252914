#pragma once

#include "graph/graph.h"

namespace kerf::ops {

/// The permutation of a Transpose node for an input of this rank. Throws if it is none.
Shape permutation_of(const Attributes& attributes, size_t rank);

/// Element i of the result is `items[permutation[i]]`.
template <typename Items>
Items permuted(const Items& items, const Shape& permutation) {
  Items result;
  for (const int64_t axis : permutation) result.push_back(items[axis]);
  return result;
}

/// The permutation from [batch, channels, space...] to [batch, space..., channels], and back.
Shape to_channels_last(size_t rank);
Shape to_channels_first(size_t rank);

}  // namespace kerf::ops

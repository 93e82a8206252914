#pragma once

#include <optional>

#include "kerf/tensor.h"

namespace kerf::sizes {

/// Some positions along an axis. A string tensor's result refers to it.
Tensor take(const Tensor& tensor, size_t axis, const Shape& positions);

/// The part of a result of `count` items that belongs to `items`, in the shape that a run on those
/// alone gave. Nothing if the two shapes do not differ as the counts do.
std::optional<Tensor> part_for(const Tensor& result, int64_t count, const Shape& items,
                               const Shape& shape);

}  // namespace kerf::sizes

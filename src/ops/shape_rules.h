#pragma once

#include <string_view>

#include "ops/operands.h"

/// What the shape rules of several families share. A check fails only on what is certain to be
/// wrong, since it runs again when all sizes are numbers.
namespace kerf::ops {

/// Whether it is a number below 0.
inline bool is_negative(const Dim& size) { return size.is_number() && size.number() < 0; }

/// Throws if the input is given, and is certain not to have this shape.
void require_dims(const Operands& inputs, size_t input, std::string_view name, const Dims& dims);

/// Throws unless the channels can form this many groups of one size. `groups` must be positive.
void require_channel_groups(const Dim& channels, int64_t groups);

/// The numbers from 0 up to `rank`.
Shape all_axes(size_t rank);

}  // namespace kerf::ops

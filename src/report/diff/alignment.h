#pragma once

#include <span>
#include <utility>
#include <vector>

#include "report/diff/outline.h"

namespace kerf::matching {

/// Pairs items of one kind from two lists, keeping the order of both, so that the pairs are as many
/// and as alike as can be. It returns their indices.
///
/// This is Needleman and Wunsch's alignment, in a band around the diagonal: linear in time, and
/// exact unless the lists drift apart by over a hundred places.
std::vector<std::pair<size_t, size_t>> align(std::span<const Keys> a, std::span<const Keys> b);

}  // namespace kerf::matching

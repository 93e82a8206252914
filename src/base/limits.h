#pragma once

#include <cstddef>
#include <cstdint>

/// What no model may exceed. Each is far above any real model, and low enough to keep a hostile
/// file from exhausting the stack, the memory or the user's patience. SECURITY.md lists them,
/// with the rank's limit of tensor/shape.h.
namespace kerf::limits {

/// Subgraphs and calls of functions, one inside the other. They are walked by recursion.
inline constexpr size_t kNesting = 64;
/// Of a model, with its subgraphs, and with each call of a function replaced by its body.
inline constexpr size_t kNodes = 2'000'000;
/// Of one tensor. The product of two sizes and an element's bytes still needs checking, but sums of
/// sizes and byte offsets cannot overflow.
inline constexpr uint64_t kElements = uint64_t{1} << 40;

}  // namespace kerf::limits

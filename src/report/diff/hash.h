#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <string_view>

#include "graph/attributes.h"

/// How two models are matched and compared. Hashes only propose pairs; whether two things differ is
/// always decided by comparing them.
namespace kerf::matching {

using Hash = uint64_t;

inline Hash hash_text(std::string_view text) { return std::hash<std::string_view>()(text); }

/// A hash of the parts in their order. For parts without an order, add such hashes up.
template <std::integral... Parts>
Hash mix(Parts... parts) {
  Hash state = 0;
  const auto absorb = [&](Hash part) {
    // The step of SplitMix64.
    state = (state ^ part) + 0x9e3779b97f4a7c15;
    state = (state ^ state >> 30) * 0xbf58476d1ce4e5b9;
    state = (state ^ state >> 27) * 0x94d049bb133111eb;
    state ^= state >> 31;
  };
  (absorb(static_cast<Hash>(parts)), ...);
  return state;
}

Hash hash_shape(const Shape& shape);

/// Of the type, the shape and all elements.
Hash hash_weight(const Weight& weight);

/// Of the name and the value, unless that is a subgraph.
Hash hash_attribute(const Attribute& attribute);

}  // namespace kerf::matching

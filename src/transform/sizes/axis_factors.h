#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "graph/dim.h"

namespace kerf::sizes {

/// The size of an axis, or a factor of it, with the old inputs and with the new ones.
struct Extent {
  Dim before = 1;
  Dim after = 1;

  /// A size that the data decides is no change, since no constant can hold it.
  bool changes() const { return before != after && before.to_string() != "?"; }
};

using Extents = std::vector<Extent>;

/// Remembers what merged axes were made of, so that a Reshape can take them apart again. An axis
/// is known by its two sizes, which every operator between the two Reshapes passes on.
class MergedAxes {
 public:
  /// Notes an axis. Unless it was merged, its sizes will never be taken for those of one that was.
  void see(const Extent& axis) { factors_.try_emplace(key_of(axis)); }
  void merge(const Extents& factors);
  /// Outermost first. An axis that was not merged is its own factor.
  Extents factors_of(const Extent& axis) const;

 private:
  static std::string key_of(const Extent& axis);

  std::map<std::string, Extents> factors_;
};

Extent product(const Extents& factors);

/// An axis of a Reshape's result.
struct TargetAxis {
  Dim before;
  /// Its new size, if the model computes that.
  std::optional<Dim> computed = {};
  /// Whether it is written as -1.
  bool is_rest = false;

  bool adapts() const { return computed || is_rest; }
};

/// Deals the factors of a Reshape's input out to the axes of its result, in the order of the
/// elements. So an axis changes because of what it is made of, never because of the number that it
/// equals. Nothing, if a changing factor is cut into parts of which none adapts.
std::optional<std::vector<Extents>> deal_factors(const Extents& factors,
                                                 const std::vector<TargetAxis>& target);

}  // namespace kerf::sizes

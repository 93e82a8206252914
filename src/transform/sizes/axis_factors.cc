#include "transform/sizes/axis_factors.h"

#include <algorithm>

namespace kerf::sizes {
namespace {

bool divides(const Dim& part, const Dim& whole) {
  return part != 0 && floor_divide(whole, part) * part == whole;
}

class Dealer {
 public:
  Dealer(const Extents& factors, const std::vector<TargetAxis>& target)
      : pending_(factors.rbegin(), factors.rend()), target_(target), dealt_(target.size()) {}

  std::optional<std::vector<Extents>> deal() && {
    for (size_t axis = 0;; ++axis) {
      const size_t gap = axis;
      while (axis < target_.size() && target_[axis].before == 1) ++axis;
      if (!deal_ones(gap, axis)) return std::nullopt;
      if (axis == target_.size()) break;
      if (!fill(axis)) return std::nullopt;
    }
    if (!pending_.empty()) return std::nullopt;
    return std::move(dealt_);
  }

 private:
  Extent take() {
    Extent factor = pending_.back();
    pending_.pop_back();
    return factor;
  }

  /// Deals the next factors that were 1, such as a batch, which lie between the axes `begin - 1`
  /// and `end`. Any place there keeps the order of the elements, so convention has to choose.
  bool deal_ones(size_t begin, size_t end) {
    for (size_t position = begin; !pending_.empty() && pending_.back().before == 1; ++position) {
      const Extent factor = take();
      if (!factor.changes()) continue;
      if (target_.empty()) return false;
      dealt_[home_of(factor, begin, end, position)].push_back(factor);
    }
    return true;
  }

  size_t home_of(const Extent& factor, size_t begin, size_t end, size_t position) const {
    for (size_t axis = begin; axis < end; ++axis) {
      if (dealt_[axis].empty() && target_[axis].computed == factor.after) return axis;
    }
    for (size_t axis = begin; axis < end; ++axis) {
      if (target_[axis].is_rest) return axis;
    }
    if (begin < end) return std::min(position, end - 1);
    if (begin == 0) return 0;
    if (end == target_.size()) return end - 1;
    // A batch joins the heads after it, as in PyTorch's attention, but not the features.
    const bool is_last = end + 1 == target_.size();
    if (target_[end].computed) return end;
    return target_[end - 1].adapts() || (is_last && !target_[end].is_rest) ? end - 1 : end;
  }

  bool fill(size_t axis) {
    const TargetAxis& wanted = target_[axis];
    for (Dim rest = wanted.before; rest != 1;) {
      if (pending_.empty()) return false;
      Extent factor = take();
      if (divides(factor.before, rest)) {
        if (is_cut_ && factor.changes() && !wanted.adapts()) return false;
        is_cut_ = false;
        rest = floor_divide(rest, factor.before);
        if (factor.before != 1 || factor.changes()) dealt_[axis].push_back(factor);
      } else if (divides(rest, factor.before)) {
        return cut(factor, rest, axis);
      } else if (!pending_.empty()) {
        is_cut_ = is_cut_ || factor.changes() || pending_.back().changes();
        pending_.back() = product({factor, pending_.back()});
      } else {
        return false;
      }
    }
    return true;
  }

  /// Gives an axis the outer part of a factor, and leaves the inner one.
  bool cut(const Extent& factor, const Dim& size, size_t axis) {
    const TargetAxis& wanted = target_[axis];
    const Dim inner = floor_divide(factor.before, size);
    Extent outer{size, size};
    if (factor.changes() && wanted.is_rest) outer.after = floor_divide(factor.after, inner);
    if (factor.changes() && wanted.computed) {
      const Dim dealt = product(dealt_[axis]).after;
      if (dealt == 0) return false;
      outer.after = floor_divide(*wanted.computed, dealt);
    }
    if (outer.after == 0) return false;
    const bool is_settled = !factor.changes() || wanted.is_rest;
    pending_.push_back({inner, is_settled ? inner : floor_divide(factor.after, outer.after)});
    // What a computed part leaves over cannot be checked while sizes are symbols.
    is_cut_ = !is_settled && (!wanted.computed || pending_.back().after.is_number());
    if (wanted.computed && !is_cut_ && !adapts_after(axis)) pending_.back().after = inner;
    dealt_[axis].push_back(outer);
    return true;
  }

  bool adapts_after(size_t axis) const {
    return axis + 1 < target_.size() && target_[axis + 1].adapts();
  }

  /// The next one is the last.
  Extents pending_;
  const std::vector<TargetAxis>& target_;
  std::vector<Extents> dealt_;
  /// Whether the next factor is the rest of a changing one, which only an adapting axis may take.
  bool is_cut_ = false;
};

}  // namespace

void MergedAxes::merge(const Extents& factors) {
  const Extent axis = product(factors);
  if (!axis.changes() || factors.size() < 2 || axis.after.to_string() == "?") return;
  const auto [entry, is_new] = factors_.try_emplace(key_of(axis));
  if (is_new || !entry->second.empty()) entry->second = factors;
}

Extents MergedAxes::factors_of(const Extent& axis) const {
  const auto found = axis.changes() ? factors_.find(key_of(axis)) : factors_.end();
  return found == factors_.end() || found->second.empty() ? Extents{axis} : found->second;
}

std::string MergedAxes::key_of(const Extent& axis) {
  return axis.before.to_string() + '\0' + axis.after.to_string();
}

Extent product(const Extents& factors) {
  Extent result;
  for (const Extent& factor : factors)
    result = {result.before * factor.before, result.after * factor.after};
  return result;
}

std::optional<std::vector<Extents>> deal_factors(const Extents& factors,
                                                 const std::vector<TargetAxis>& target) {
  return Dealer(factors, target).deal();
}

}  // namespace kerf::sizes

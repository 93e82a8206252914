#include <algorithm>

#include "base/fail.h"
#include "ops/operands.h"
#include "passes/rewrite.h"
#include "transform/sizes/rules.h"

namespace kerf::sizes {
namespace {

Extents factors_of(const Site& site, std::span<const Extent> axes) {
  Extents factors;
  for (const Extent& axis : axes) {
    const Extents parts = site.findings().merged.factors_of(axis);
    factors.insert(factors.end(), parts.begin(), parts.end());
  }
  return factors;
}

/// The target's entries, with each 0 that copies an axis spelled out.
Extents written_entries(const Site& site, const Extents& input) {
  Extents entries = site.entries_of(1);
  if (site.node().attributes.flag("allowzero")) return entries;
  for (size_t axis = 0; axis < std::min(entries.size(), input.size()); ++axis) {
    if (entries[axis].before == 0 && entries[axis].after == 0) entries[axis] = input[axis];
  }
  return entries;
}

/// Spells the new sizes as constants where it can: an open one as a 0 that copies it, or as the
/// one -1.
void write_target(Site& site, const Extents& input, const Extents& written,
                  const std::vector<TargetAxis>& target, const std::vector<Extents>& dealt) {
  Entries entries;
  std::optional<size_t> rest;
  std::optional<size_t> open;
  bool copies = false;
  for (size_t axis = 0; axis < target.size(); ++axis) {
    const Dim size = product(dealt[axis]).after;
    if (target[axis].is_rest) rest = axis;
    if (target[axis].adapts() || !product(dealt[axis]).changes() || size == written[axis].after)
      continue;
    if (!size.is_number() && axis < input.size() && input[axis].after == size) {
      entries[axis] = {0};
      copies = true;
      continue;
    }
    for (const Extent& factor : dealt[axis]) entries[axis].push_back(factor.after);
    if (!size.is_number()) open = axis;
  }
  if (open && (!rest || product(dealt[*rest]).after.is_number())) {
    entries[*open] = {-1};
    if (rest) entries[*rest] = {product(dealt[*rest]).after};
  }
  if (copies && site.node().attributes.flag("allowzero"))
    site.node().attributes = with_attribute(site.node(), {"allowzero", int64_t{0}}).attributes;
  site.rewrite(1, entries);
}

/// For an input whose shape is unknown, as it is after an operator that Kerf lacks.
void doubt_fixed_target(Site& site) {
  const Value* target = site.node().input(1);
  const std::optional<Dims>& entries = target->facts.contents;
  const auto is_fixed = [](const Dim& entry) { return entry.is_number() && entry.number() > 0; };
  if (entries && !entries->empty() && is_fixed(entries->front()))
    site.note_doubtful(describe(*target) + " stays, since the shape of its input is unknown");
}

}  // namespace

void follow_reshape(Site& site) {
  if (!site.node().input(1)) return;
  if (!site.node().input(0)->facts.dims) return doubt_fixed_target(site);
  const Extents input = site.axes_of(0);
  const Extents written = written_entries(site, input);
  const std::optional<Dims>& result = site.before().output()->facts.dims;
  if (std::ranges::none_of(input, &Extent::changes) || !result || result->size() != written.size())
    return;
  // A size that the data decides is another unknown on each side.
  const auto is_unrelated = [](const Extent& axis) {
    return axis.before != axis.after && !axis.changes();
  };
  if (std::ranges::any_of(input, is_unrelated)) return doubt_fixed_target(site);

  std::vector<TargetAxis> target;
  for (size_t axis = 0; axis < written.size(); ++axis) {
    const Extent& entry = written[axis];
    target.push_back({.before = (*result)[axis], .is_rest = entry.after == -1});
    if (entry.before != entry.after) target.back().computed = entry.after;
  }
  const auto dealt = deal_factors(factors_of(site, input), target);
  if (dealt) {
    for (const Extents& factors : *dealt) site.findings().merged.merge(factors);
  }
  const bool is_computed =
      std::ranges::any_of(target, [](const TargetAxis& axis) { return axis.computed.has_value(); });
  if (is_computed && product(written).after == product(input).after) return;
  if (dealt) return write_target(site, input, written, target, *dealt);
  if (is_computed) return;
  site.refuse(fmt::format("{} cuts up an axis of {}, and nothing says which part changes",
                          describe(*site.node().input(1)),
                          format_dims(site.before().input(0)->facts.dims.value())));
}

void follow_flatten(Site& site) {
  const Extents input = site.axes_of(0);
  if (input.empty()) return;
  const int64_t given = site.node().attributes.integer("axis", 1);
  const size_t axis = given == std::ssize(input) ? input.size() : resolve_axis(given, input.size());
  site.findings().merged.merge(factors_of(site, std::span(input).first(axis)));
  site.findings().merged.merge(factors_of(site, std::span(input).subspan(axis)));
}

}  // namespace kerf::sizes

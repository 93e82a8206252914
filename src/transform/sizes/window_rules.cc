// The operators but Reshape whose constants hold a size or a position on an axis of their input.
#include <algorithm>
#include <limits>
#include <numeric>

#include "base/fail.h"
#include "kerf/text.h"
#include "ops/bound_operator.h"
#include "ops/integer_list.h"
#include "passes/rewrite.h"
#include "tensor/convert.h"
#include "transform/sizes/rules.h"

namespace kerf::sizes {
namespace {

/// The axes that a list is about: those given, or else the first `count`.
std::vector<size_t> listed_axes(Shape given, size_t count, size_t rank) {
  if (given.empty()) {
    given.resize(count);
    std::iota(given.begin(), given.end(), 0);
  }
  std::vector<size_t> axes;
  for (const int64_t axis : given) axes.push_back(resolve_axis(axis, rank));
  return axes;
}

/// The factors of the size that a Resize is to give an axis, which it brought to `size` before.
Dims resized_size(Site& site, const Extents& input, size_t axis, int64_t size) {
  const Extent& from = input[axis];
  if (from.before == size) return {from.after};
  // Decoders resize to a skip connection or to the image, which need not stay a multiple.
  const auto& known = site.findings().new_sizes;
  if (const auto found = known.find({input.size(), axis, size}); found != known.end())
    return {found->second};
  if (from.before.is_number() && from.before != 0 && size > 0) {
    const int64_t before = from.before.number();
    if (size % before == 0) return {from.after, size / before};
    if (from.after.is_number() && before % size == 0 && from.after.number() % (before / size) == 0)
      return {from.after.number() / (before / size)};
  }
  site.refuse(fmt::format(
      "the {} in {} may be meant as a ratio or as a fixed size, on an axis that goes {}", size,
      describe(*site.node().input(3)), describe(from)));
}

}  // namespace

void follow_expand(Site& site) {
  const Extents input = site.axes_of(0);
  const Extents target = site.entries_of(1);
  Entries entries;
  for (size_t back = 1; back <= std::min(input.size(), target.size()); ++back) {
    const Extent& axis = input[input.size() - back];
    const Extent& entry = target[target.size() - back];
    // An entry of 1 takes whatever size the input has.
    if (axis.changes() && entry.before == axis.before && entry.after == entry.before &&
        entry.after != 1)
      entries[target.size() - back] = {1};
  }
  site.rewrite(1, entries);
}

void follow_resize(Site& site) {
  const Extents input = site.axes_of(0);
  const Extents sizes = site.entries_of(3);
  if (input.empty() || sizes.empty()) return;
  const std::vector<size_t> axes =
      listed_axes(site.node().attributes.integers("axes"), sizes.size(), input.size());
  Entries entries;
  for (size_t i = 0; i < std::min(axes.size(), sizes.size()); ++i) {
    if (input[axes[i]].changes() && sizes[i].after.is_number() && !sizes[i].changes())
      entries[i] = resized_size(site, input, axes[i], sizes[i].after.number());
  }
  site.rewrite(3, entries);
}

void follow_slice(Site& site) {
  const Extents input = site.axes_of(0);
  if (std::ranges::none_of(input, &Extent::changes)) return;
  const auto list = [](const Node& node, std::string_view attribute, size_t position) {
    return ops::IntegerList(node, attribute, position).traced(Operands(input_facts(node)));
  };
  const std::optional<Dims> starts = list(site.node(), "starts", 1);
  const std::optional<Dims> given_axes = list(site.node(), "axes", 3);
  const std::optional<Dims> former_ends = list(site.before(), "ends", 2);
  std::optional<Dims> ends = list(site.node(), "ends", 2);
  if (!starts || !ends || !former_ends || !given_axes || !to_shape(*given_axes)) return;
  const std::vector<size_t> axes =
      listed_axes(to_shape(*given_axes).value(), ends->size(), input.size());

  constexpr int64_t kToTheEnd = std::numeric_limits<int32_t>::max();
  Entries entries;
  for (size_t i = 0; i < axes.size(); ++i) {
    const Extent& axis = input[axes[i]];
    const Dim& start = starts->at(i);
    Dim& end = ends->at(i);
    if (!axis.changes() || !end.is_number() || end != former_ends->at(i)) continue;
    // The first element or two, and all but them, mean the same at any size.
    const bool starts_inside = start.is_number() && start.number() > 1;
    const bool ends_inside = end.number() > 1 && end.number() < kToTheEnd && end != axis.before;
    if (starts_inside || ends_inside) {
      site.note_doubtful(fmt::format("Slice still cuts at {} on an axis that goes {}",
                                     starts_inside ? start.number() : end.number(),
                                     describe(axis)));
    }
    if (end != axis.before) continue;
    site.note_rewritten(fmt::format("Slice up to {} is now up to the end", end.number()));
    end = kToTheEnd;
    entries[i] = {end};
  }
  if (entries.empty()) return;
  Value* former = site.node().input(2);
  if (!former) {
    site.node().attributes =
        with_attribute(site.node(), {"ends", to_shape(*ends).value()}).attributes;
    return;
  }
  Value* rewritten = site.with_entries(former, entries);
  if (former->facts.type != ElementType::Int64) {
    const auto type = static_cast<int64_t>(former->facts.type);
    rewritten = site.add({.op_type = "Cast", .attributes = {{"to", type}}}, {rewritten});
  }
  site.set_input(2, rewritten);
}

void follow_gather(Site& site) {
  const Extents input = site.axes_of(0);
  const Value* indices = site.node().input(1);
  if (input.empty() || !indices->facts.constant) return;
  const Extent& axis = input[resolve_axis(site.node().attributes.integer("axis", 0), input.size())];
  if (!axis.changes() || std::ranges::any_of(site.entries_of(1), &Extent::changes)) return;
  const Shape positions = to_vector<int64_t>(indices->facts.constant->values());
  if (std::ranges::none_of(positions, [](int64_t position) { return position > 0; })) return;
  site.note_doubtful(fmt::format("Gather still takes {} from an axis that goes {}",
                                 describe(*indices), describe(axis)));
}

void follow_pooling(Site& site) {
  const Extents input = site.axes_of(0);
  const Shape window = site.node().attributes.integers("kernel_shape");
  const Shape pads = site.node().attributes.integers("pads");
  if (window.size() + 2 != input.size() || std::ranges::any_of(pads, std::identity())) return;
  for (size_t i = 0; i < window.size(); ++i) {
    const Extent& axis = input[i + 2];
    if (!axis.changes() || axis.before != window[i] || window[i] == 1) continue;
    const std::string doubt = fmt::format(
        "its kernel_shape {} covered the whole of an axis that goes {}, and may be meant as a "
        "global pooling or as a fixed window",
        format_shape(window), describe(axis));
    if (site.node().is("AveragePool")) site.refuse(doubt);
    return site.note_doubtful(doubt);
  }
}

}  // namespace kerf::sizes

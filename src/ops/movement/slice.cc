#include "ops/movement/slice.h"

#include <algorithm>
#include <limits>

#include "base/fail.h"
#include "ops/integer_list.h"
#include "ops/movement/copy.h"
#include "ops/registry.h"
#include "ops/shape_rules.h"

namespace kerf::ops {
namespace {

using Range = SliceRange;

/// Exporters write "to the end" as any very large number. No open axis is this long.
constexpr int64_t kEndless = std::numeric_limits<int32_t>::max();

/// A bound as a position from `low` to `high`, if its sign is known.
std::optional<Dim> clamp_bound(const Dim& bound, const Dim& size, const Dim& low, const Dim& high) {
  if (bound.is_number() && !size.is_number()) {
    if (bound.number() >= kEndless) return high;
    if (bound.number() <= -kEndless) return low;
  }
  if (is_negative(bound)) return minimum(maximum(size + bound, low), high);
  if (bound.is_never_negative()) return minimum(bound, high);
  return std::nullopt;
}

Range resolve_range(const Dim& size, const Dim& start, const Dim& end, int64_t step) {
  if (step == 0) fail(ErrorCode::InvalidModel, "a step is 0");
  // Any step as long as the axis takes one element, so a huge one is cut down before it overflows.
  const int64_t longest = size.is_number() ? std::max<int64_t>(size.number(), 1) : kEndless;
  step = std::clamp(step, -longest, longest);
  const Dim high = step > 0 ? size : size - 1;
  const std::optional<Dim> first = clamp_bound(start, size, 0, high);
  const std::optional<Dim> stop = clamp_bound(end, size, step > 0 ? 0 : -1, high);
  if (!first || !stop) return {Dim::unknown(), Dim::unknown(), step};
  const Dim distance = step > 0 ? *stop - *first : *first - *stop;
  return {*first, maximum(ceil_divide(distance, std::abs(step)), 0), step};
}

class Slice final : public Operator {
 public:
  explicit Slice(const Node& node)
      : Operator(
            {.shaping = {1, 2, 3, 4}, .unaligned = {0}, .strided = {0}, .strided_output = true}),
        starts_(node, "starts", 1),
        ends_(node, "ends", 2),
        axes_(node, "axes", 3),
        steps_(node, "steps", 4) {}

  void infer(Inference& inference) const override {
    Facts& output = inference.output();
    if (!axes_.is_known(inference) || !steps_.is_known(inference)) {
      output.dims = unknown_dims(inference.rank(0));
      return;
    }
    const std::vector<Range> ranges = resolve(inference);
    std::ranges::transform(ranges, std::back_inserter(output.dims.emplace()), &Range::count);

    const std::optional<Dims>& contents = inference[0].contents;
    if (!contents || ranges.size() != 1 || !ranges[0].start.is_number() ||
        !ranges[0].count.is_number())
      return;
    Dims& taken = output.contents.emplace();
    for (int64_t i = 0; i < ranges[0].count.number(); ++i) {
      taken.push_back((*contents)[ranges[0].start.number() + i * ranges[0].step]);
    }
  }

  std::optional<Cut> as_cut(const Operands& inputs) const override {
    const std::vector<Range> ranges = resolve(inputs);
    std::optional<Cut> cut;
    for (size_t axis = 0; axis < ranges.size(); ++axis) {
      const Range& range = ranges[axis];
      if (range.step != 1) return std::nullopt;
      if (range.count == inputs.dims(0)[axis]) continue;
      if (cut) return std::nullopt;
      cut = Cut{.axis = axis, .start = static_cast<size_t>(range.start.number())};
    }
    return cut || ranges.empty() ? cut : Cut{};
  }

  Kernel prepare(Preparation& preparation) const override {
    Shape strides = input_strides(preparation, 0);
    int64_t offset = 0;
    const std::vector<Range> ranges = resolve(preparation);
    for (size_t axis = 0; axis < strides.size(); ++axis) {
      offset += ranges[axis].start.number() * strides[axis];
      strides[axis] *= ranges[axis].step;
    }
    const Result& output = preparation.output();
    const size_t size = element_size(output.type);
    return [copy = kernels::StridedCopy(output.shape, strides, strides_of(output), size),
            start = offset * size](const Buffers& buffers) {
      copy.run(buffers.team(), buffers.in(0) + start, buffers.out());
    };
  }

  /// A range for each axis of the input.
  std::vector<Range> resolve(const Operands& inputs) const {
    const Dims& dims = inputs.dims(0);
    const std::optional<Dims> starts = starts_.traced(inputs);
    const std::optional<Dims> ends = ends_.traced(inputs);
    const Shape axes = axes_.is_given(inputs)
                           ? axes_.numbers(inputs)
                           : all_axes(starts ? starts->size() : inputs.sizes(1).size());
    const Shape steps = steps_.is_given(inputs) ? steps_.numbers(inputs) : Shape(axes.size(), 1);
    if ((starts && starts->size() != axes.size()) || (ends && ends->size() != axes.size()) ||
        steps.size() != axes.size()) {
      fail(ErrorCode::InvalidModel, "its starts, ends, axes and steps differ in number");
    }
    mark_axes(axes, dims.size());

    std::vector<Range> ranges;
    for (const Dim& size : dims) ranges.push_back({0, size});
    for (size_t i = 0; i < axes.size(); ++i) {
      const size_t axis = resolve_axis(axes[i], dims.size());
      ranges[axis] = starts && ends ? resolve_range(dims[axis], (*starts)[i], (*ends)[i], steps[i])
                                    : Range{Dim::unknown(), Dim::unknown()};
    }
    return ranges;
  }

 private:
  IntegerList starts_;
  IntegerList ends_;
  IntegerList axes_;
  IntegerList steps_;
};

}  // namespace

std::vector<SliceRange> slice_ranges(const Node& node, const Operands& inputs) {
  return Slice(node).resolve(inputs);
}

void register_slice(Registry& registry) { registry.add<Slice>("Slice"); }

}  // namespace kerf::ops

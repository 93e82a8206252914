// Operators that copy a tensor, and then write updates into the copy.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>
#include <utility>

#include "ops/movement/element_indices.h"
#include "ops/movement/index_tuples.h"
#include "ops/registry.h"
#include "ops/shape_rules.h"
#include "tensor/types.h"

namespace kerf::ops {
namespace {

enum class Reduction { None, Add, Multiply, Maximum, Minimum, Mean };

/// The updates are slices of equal length. Each has a target: the output's element where it starts.
struct Slices {
  Reduction reduction;
  size_t length;
  std::span<const int64_t> targets;
  /// For a mean, the slices sorted by target.
  std::span<const size_t> order;
  const void* updates;
  void* out;
};

template <typename T, typename Combine>
void combine_slices(const Slices& slices, Combine combine) {
  const T* update = static_cast<const T*>(slices.updates);
  for (const int64_t target : slices.targets) {
    T* out = static_cast<T*>(slices.out) + target;
    for (size_t i = 0; i < slices.length; ++i) out[i] = static_cast<T>(combine(out[i], *update++));
  }
}

/// Averages each target with all of its updates. Integers round down.
template <typename T>
void average_slices(const Slices& slices) {
  const std::span<const size_t> order = slices.order;
  using Sum = std::conditional_t<std::is_integral_v<T>, __int128_t, long double>;
  for (auto first = order.begin(), last = first; first != order.end(); first = last) {
    const int64_t target = slices.targets[*first];
    while (last != order.end() && slices.targets[*last] == target) ++last;
    const auto count = static_cast<Sum>(last - first) + 1;
    T* out = static_cast<T*>(slices.out) + target;
    for (size_t i = 0; i < slices.length; ++i) {
      Sum sum = +out[i];
      for (const size_t slice : std::span(first, last)) {
        sum += static_cast<const T*>(slices.updates)[slice * slices.length + i];
      }
      const Sum mean = sum / count;
      out[i] = static_cast<T>(std::is_integral_v<T> && mean * count > sum ? mean - 1 : mean);
    }
  }
}

template <typename T>
void replace_slices(const Slices& slices) {
  combine_slices<T>(slices, [](T /*old*/, T update) { return update; });
}

template <typename T>
void reduce_slices(const Slices& slices) {
  // Integers wrap around, which C++ promises only for unsigned ones.
  using Wrapping = std::conditional_t<std::is_integral_v<T>, uint64_t, T>;
  switch (slices.reduction) {
    case Reduction::None: return replace_slices<T>(slices);
    case Reduction::Add: return combine_slices<T>(slices, std::plus<Wrapping>());
    case Reduction::Multiply: return combine_slices<T>(slices, std::multiplies<Wrapping>());
    case Reduction::Maximum:
      return combine_slices<T>(slices, [](T a, T b) { return b > a || std::isnan(b) ? b : a; });
    case Reduction::Minimum:
      return combine_slices<T>(slices, [](T a, T b) { return b < a || std::isnan(b) ? b : a; });
    case Reduction::Mean: return average_slices<T>(slices);
  }
}

/// Lists the slices by target, and those of one target in their own order.
void sort_by_target(std::span<const int64_t> targets, std::span<size_t> order) {
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](size_t slice) { return std::pair(targets[slice], slice); });
}

/// Updates are applied in their order, so the last one wins where indices repeat.
class Scatter : public Operator {
 protected:
  using TargetFinder = std::function<void(const void* indices, std::span<int64_t> targets)>;

  explicit Scatter(const Node& node)
      : Scatter(node.attributes.choice<Reduction>("reduction", {{"none", Reduction::None},
                                                                {"add", Reduction::Add},
                                                                {"mul", Reduction::Multiply},
                                                                {"max", Reduction::Maximum},
                                                                {"min", Reduction::Minimum},
                                                                {"mean", Reduction::Mean}})) {}

  /// The kernel for slices of `length` elements.
  Kernel scatter_kernel(Preparation& preparation, size_t length,
                        const TargetFinder& find_targets) const {
    const size_t count = preparation.count(2) / length;
    const size_t order_count = reduction_ == Reduction::Mean ? count : 0;
    const size_t targets_at = preparation.reserve_scratch(count * sizeof(int64_t));
    const size_t order_at = preparation.reserve_scratch(order_count * sizeof(size_t));

    ElementType type = preparation.type(0);
    Reduction reduction = reduction_;
    if (type == ElementType::Bool && reduction != Reduction::Mean) {
      type = ElementType::UInt8;
      if (reduction == Reduction::Add) reduction = Reduction::Maximum;
      if (reduction == Reduction::Multiply) reduction = Reduction::Minimum;
    }
    const auto reduce = reduction == Reduction::None
                            ? visit_size(type, []<typename T>(T) { return &replace_slices<T>; })
                            : visit_number(type, []<typename T>(T) { return &reduce_slices<T>; });

    return [=, copy = copy_kernel(preparation)](const Buffers& buffers) {
      const std::span targets(buffers.scratch<int64_t>(targets_at), count);
      const std::span order(buffers.scratch<size_t>(order_at), order_count);
      find_targets(buffers.in(1), targets);
      copy(buffers);
      sort_by_target(targets, order);
      reduce({reduction, length, targets, order, buffers.in(2), buffers.out()});
    };
  }

 private:
  explicit Scatter(Reduction reduction)
      : Operator({.overwritable = {0}, .widens = reduction != Reduction::None}),
        reduction_(reduction) {}

  Reduction reduction_;
};

class ScatterElements final : public Scatter {
 public:
  explicit ScatterElements(const Node& node)
      : Scatter(node), axis_(node.attributes.integer("axis", 0)) {}

  void infer(Inference& inference) const override {
    inference.output().dims = inference.dims(0);
    ElementIndices::check(inference, axis_);
    require_dims(inference, 2, "updates", inference.dims(1));
  }

  Kernel prepare(Preparation& preparation) const override {
    const ElementIndices elements = ElementIndices::of(preparation, axis_);
    return scatter_kernel(preparation, 1, [=](const void* indices, std::span<int64_t> targets) {
      elements.for_each(indices, [&](size_t i, size_t element) { targets[i] = element; });
    });
  }

 private:
  int64_t axis_;
};

class ScatterND final : public Scatter {
 public:
  explicit ScatterND(const Node& node) : Scatter(node) {}

  void infer(Inference& inference) const override {
    inference.output().dims = inference.dims(0);
    require_dims(inference, 2, "updates", IndexTuples::addressed_dims(inference, 0));
  }

  Kernel prepare(Preparation& preparation) const override {
    const IndexTuples tuples(preparation, 0);
    return scatter_kernel(preparation, tuples.slice_length(),
                          [tuples](const void* indices, std::span<int64_t> targets) {
                            for (size_t i = 0; i < targets.size(); ++i) {
                              targets[i] = tuples.offset(indices, i);
                            }
                          });
  }
};

class TensorScatter final : public Operator {
 public:
  explicit TensorScatter(const Node& node)
      : Operator({.overwritable = {0}}),
        axis_(node.attributes.integer("axis", -2)),
        wraps_(node.attributes.choice<bool>("mode", {{"linear", false}, {"circular", true}})) {}

  void infer(Inference& inference) const override {
    const Dims& cache = inference.dims(0);
    inference.output().dims = cache;
    const size_t axis = resolve_axis(axis_, cache.size());
    if (axis == 0) fail(ErrorCode::InvalidModel, "its axis must not be 0, which is the batch's");
    if (inference.has(2)) inference.require_count(2, cache[0]);
    Dims update = inference.dims(1);
    if (update.size() == cache.size()) update[axis] = maximum(update[axis], cache[axis]);
    if (!may_match(cache, update)) {
      fail(ErrorCode::InvalidModel,
           "the update must have the cache's shape, but may be shorter on axis {}", axis);
    }
  }

  Kernel prepare(Preparation& preparation) const override {
    const Shape shape = preparation.shape(0);
    const size_t axis = resolve_axis(axis_, shape.size());
    const size_t outer = element_count(shape, 0, axis);
    const size_t per_item = element_count(shape, 1, axis);
    const size_t row =
        element_count(shape, axis + 1, shape.size()) * element_size(preparation.type(0));
    const int64_t room = shape[axis];
    const int64_t length = preparation.shape(1)[axis];
    return [=, copy = copy_kernel(preparation), wraps = wraps_](const Buffers& buffers) {
      copy(buffers);
      if (length == 0) return;
      for (size_t i = 0; i < outer; ++i) {
        int64_t start = buffers.in(2) ? buffers.in<int64_t>(2)[i / per_item] : 0;
        if (wraps) {
          start = (start % room + room) % room;
        } else if (start < 0 || start > room - length) {
          fail(ErrorCode::InvalidInput, "{} entries from index {} on do not fit a cache of {}",
               length, start, room);
        }
        const int64_t before_end = std::min(length, room - start);
        const std::byte* update = buffers.in(1) + i * length * row;
        std::byte* cache = buffers.out() + i * room * row;
        std::memcpy(cache + start * row, update, before_end * row);
        std::memcpy(cache, update + before_end * row, (length - before_end) * row);
      }
    };
  }

 private:
  int64_t axis_;
  bool wraps_;
};

}  // namespace

void register_scatter(Registry& registry) {
  registry.add<ScatterElements>("Scatter");
  registry.add<ScatterElements>("ScatterElements");
  registry.add<ScatterND>("ScatterND");
  registry.add<TensorScatter>("TensorScatter");
}

}  // namespace kerf::ops

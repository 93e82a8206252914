// Operators that put elements in order: ArgMax, ArgMin, Hardmax, TopK and Unique.

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <string_view>
#include <utility>

#include "base/arithmetic.h"
#include "base/fail.h"
#include "kernels/reduction.h"
#include "ops/reduction/lines.h"
#include "ops/registry.h"
#include "tensor/convert.h"
#include "tensor/types.h"

namespace kerf::ops {
namespace {

using kernels::Extreme;

/// The position of the extreme on a line that is not empty.
template <typename T>
size_t find_extreme(Extreme extreme, const T* line, size_t length, size_t stride) {
  // Searching backwards makes the last of equals the first.
  const auto step = static_cast<ptrdiff_t>(extreme.is_last ? -stride : stride);
  const T* first = extreme.is_last ? line + (length - 1) * stride : line;
  size_t found = 0;
  T best = *first;
  for (size_t i = 0; i < length; ++i) {
    const T x = first[static_cast<ptrdiff_t>(i) * step];
    if (extreme.is_largest ? x <= best : x >= best) continue;
    best = x;
    found = i;
    if (std::isnan(x)) break;
  }
  return extreme.is_last ? length - 1 - found : found;
}

/// Searches lines that lie side by side, as the classes of a segmentation do, a vector at a time.
Kernel parallel_search_kernel(Extreme extreme, const Lines& lines) {
  return [=](const Buffers& buffers) {
    buffers.team().for_ranges(lines.count(), lines.length, [&](size_t begin, size_t end) {
      for (size_t line = begin; line < end;) {
        const size_t count = std::min(end - line, lines.stride - line % lines.stride);
        kernels::find_extreme_rows(
            extreme, {buffers.in<float>(0) + lines.start(line), lines.stride, lines.length, count},
            buffers.out<int64_t>() + line);
        line += count;
      }
    });
  };
}

Kernel row_search_kernel(bool is_largest, const Lines& lines) {
  return [=](const Buffers& buffers) {
    buffers.team().for_ranges(lines.count(), lines.length, [&](size_t begin, size_t end) {
      kernels::find_extreme_columns(
          is_largest,
          {buffers.in<float>(0) + lines.start(begin), lines.length, end - begin, lines.length},
          buffers.out<int64_t>() + begin);
    });
  };
}

class ArgExtreme final : public Operator {
 public:
  ArgExtreme(const Node& node, bool is_largest)
      : Operator({.widens = true}),
        extreme_{.is_largest = is_largest, .is_last = node.attributes.flag("select_last_index")},
        axis_(node.attributes.integer("axis", 0)),
        keeps_dims_(node.attributes.flag("keepdims", true)) {}

  void infer(Inference& inference) const override {
    Dims dims = inference.dims(0);
    const size_t axis = resolve_axis(axis_, dims.size());
    const Dim length = std::exchange(dims[axis], 1);
    if (length == 0 && differ(product(dims), 0))
      fail(ErrorCode::InvalidInput, "the axis {} is empty, so it has no extreme", axis_);
    if (!keeps_dims_) dims.erase(dims.begin() + static_cast<ptrdiff_t>(axis));
    inference.output().dims = dims;
  }

  Kernel prepare(Preparation& preparation) const override {
    const Lines lines(preparation.shape(0), resolve_axis(axis_, preparation.rank(0)));
    if (preparation.type(0) == ElementType::Float32 && std::in_range<int32_t>(lines.length)) {
      constexpr size_t kLeastParallelLines = 4;
      if (lines.stride >= kLeastParallelLines) return parallel_search_kernel(extreme_, lines);
      if (lines.stride == 1 && !extreme_.is_last)
        return row_search_kernel(extreme_.is_largest, lines);
    }
    return visit_number(preparation.type(0), [&]<typename T>(T) -> Kernel {
      return [lines, extreme = extreme_](const Buffers& buffers) {
        buffers.team().for_ranges(lines.count(), 4 * lines.length, [&](size_t begin, size_t end) {
          for (size_t line = begin; line < end; ++line) {
            buffers.out<int64_t>()[line] = static_cast<int64_t>(find_extreme(
                extreme, buffers.in<T>(0) + lines.start(line), lines.length, lines.stride));
          }
        });
      };
    });
  }

 private:
  Extreme extreme_;
  int64_t axis_;
  bool keeps_dims_;
};

class Hardmax final : public Operator {
 public:
  explicit Hardmax(const Node& node)
      : Operator({.overwritable = {0}, .widens = true}),
        flattens_(node.opset < 13),
        axis_(node.attributes.integer("axis", flattens_ ? 1 : -1)) {}

  void infer(Inference& inference) const override {
    inference.output().dims = inference[0].dims;
    resolve_axis(axis_, inference.rank(0));
  }

  Kernel prepare(Preparation& preparation) const override {
    Lines lines(preparation.shape(0), resolve_axis(axis_, preparation.rank(0)));
    if (flattens_) lines.length *= std::exchange(lines.stride, 1);
    return visit_float(preparation.type(0), [&]<typename T>(T) -> Kernel {
      return [lines](const Buffers& buffers) {
        buffers.team().for_ranges(lines.count(), 4 * lines.length, [&](size_t begin, size_t end) {
          for (size_t line = begin; line < end; ++line) {
            const size_t start = lines.start(line);
            const size_t found =
                find_extreme({}, buffers.in<T>(0) + start, lines.length, lines.stride);
            T* out = buffers.out<T>() + start;
            for (size_t i = 0; i < lines.length; ++i) out[i * lines.stride] = i == found ? 1 : 0;
          }
        });
      };
    });
  }

 private:
  bool flattens_;
  int64_t axis_;
};

/// An integer that sorts as the number does, so that one sort serves every type. Both zeros are
/// equal, and so are all NaNs, which come last.
template <typename T>
uint64_t sort_key(T x) {
  constexpr uint64_t kSign = uint64_t{1} << 63;
  if constexpr (std::is_floating_point_v<T>) {
    if (std::isnan(x)) return ~uint64_t{0};
    const auto bits = std::bit_cast<uint64_t>(static_cast<double>(x) + 0.0);
    return bits ^ (kSign | (0 - (bits >> 63)));
  } else {
    return static_cast<uint64_t>(x) ^ (std::is_signed_v<T> ? kSign : 0);
  }
}

/// A sort key, and the position that breaks ties.
using Candidate = std::pair<uint64_t, size_t>;

/// Leaves the `count` least of `length` keys sorted at the start of `candidates`.
template <typename KeyAt>
void sort_least(const KeyAt& key_at, size_t length, size_t count, Candidate* candidates) {
  // Whenever enough have gathered, the best stay and set a bound, which turns most others away.
  const size_t room = std::min(length, 2 * count + 64);
  Candidate* end = candidates;
  const auto keep_best = [&] {
    std::nth_element(candidates, candidates + count - 1, end);
    end = candidates + count;
    return end[-1].first;
  };
  for (size_t i = 0; i < room; ++i) *end++ = {key_at(i), i};
  uint64_t bound = keep_best();
  for (size_t i = room; i < length; ++i) {
    const uint64_t key = key_at(i);
    if (key >= bound) continue;
    *end++ = {key, i};
    if (end == candidates + room) bound = keep_best();
  }
  keep_best();
  std::sort(candidates, end);
}

/// Its results are always sorted, which `sorted` = 0 allows too.
class TopK final : public Operator {
 public:
  explicit TopK(const Node& node)
      : Operator({.shaping = {1}, .widens = true}),
        count_(node.attributes.integer("k", 0)),
        axis_(node.attributes.integer("axis", -1)),
        takes_largest_(node.attributes.flag("largest", true)) {}

  void infer(Inference& inference) const override {
    Dims dims = inference.dims(0);
    Dim count = count_;
    if (inference.has(1)) {
      inference.require_count(1, 1);
      count = inference[1].contents ? inference[1].contents->at(0) : Dim::unknown();
    }
    const Dim length = std::exchange(dims[resolve_axis(axis_, dims.size())], count);
    if (count.is_number() &&
        (count.number() < 0 || (length.is_number() && count.number() > length.number()))) {
      fail(ErrorCode::InvalidInput, "K is {}, and must be from 0 to {}, the size of the axis",
           count.number(), length.to_string());
    }
    for (size_t i = 0; i < inference.output_count(); ++i) inference.output(i).dims = dims;
  }

  Kernel prepare(Preparation& preparation) const override {
    const size_t axis = resolve_axis(axis_, preparation.rank(0));
    const Lines lines(preparation.shape(0), axis);
    const Lines results(preparation.output(preparation.has_output(0) ? 0 : 1).shape, axis);
    const size_t scratch = preparation.reserve_scratch(
        checked_multiply(lines.length, sizeof(Candidate) * preparation.threads()));
    const uint64_t flip = takes_largest_ ? ~uint64_t{0} : 0;
    return visit_number(preparation.type(0), [&]<typename T>(T) -> Kernel {
      return [=](const Buffers& buffers) {
        buffers.team().for_each(lines.count(), [&](size_t line, size_t member) {
          Candidate* candidates = buffers.scratch<Candidate>(scratch) + member * lines.length;
          const T* in = buffers.in<T>(0) + lines.start(line);
          sort_least([&](size_t i) { return sort_key(in[i * lines.stride]) ^ flip; }, lines.length,
                     results.length, candidates);
          T* values = buffers.out<T>(0);
          auto* indices = buffers.out<int64_t>(1);
          for (size_t i = 0, to = results.start(line); i < results.length;
               ++i, to += lines.stride) {
            if (values) values[to] = in[candidates[i].second * lines.stride];
            if (indices) indices[to] = static_cast<int64_t>(candidates[i].second);
          }
        });
      };
    });
  }

 private:
  int64_t count_;
  int64_t axis_;
  bool takes_largest_;
};

/// A key for each element. That of a string is the number of strings that sort before it.
std::vector<uint64_t> sort_keys(const Tensor& tensor) {
  std::vector<uint64_t> keys(tensor.size());
  if (tensor.type() == ElementType::String) {
    const std::span strings(static_cast<const std::string_view*>(tensor.data()), tensor.size());
    std::vector sorted(strings.begin(), strings.end());
    std::ranges::sort(sorted);
    for (size_t i = 0; i < keys.size(); ++i)
      keys[i] = std::ranges::lower_bound(sorted, strings[i]) - sorted.begin();
  } else if (tensor.type() == ElementType::UInt64) {
    keys = to_vector<uint64_t>(tensor);
  } else if (is_floating(tensor.type())) {
    std::ranges::transform(to_vector<double>(tensor), keys.begin(), sort_key<double>);
  } else {
    std::ranges::transform(to_vector<int64_t>(tensor), keys.begin(), sort_key<int64_t>);
  }
  return keys;
}

/// The slices across an axis at some of its positions.
Tensor take_slices(const Tensor& tensor, size_t axis, const Shape& positions) {
  const Lines lines(tensor.shape(), axis);
  Shape shape = tensor.shape();
  shape[axis] = std::ssize(positions);
  Tensor result(tensor.type(), shape);
  if (result.size() == 0) return result;
  const size_t bytes = lines.stride * element_size(tensor.type());
  const auto* in = static_cast<const std::byte*>(tensor.data());
  auto* out = static_cast<std::byte*>(result.mutable_data());
  for (size_t i = 0; i < lines.outer; ++i, in += lines.length * bytes) {
    for (const int64_t position : positions) out = std::copy_n(in + position * bytes, bytes, out);
  }
  // Strings still point into the input.
  return result.type() == ElementType::String ? result.clone() : result;
}

class Unique final : public Operator {
 public:
  explicit Unique(const Node& node)
      : Operator({.data_dependent = true}),
        axis_(node.attributes.find<int64_t>("axis")),
        sorts_(node.attributes.flag("sorted", true)),
        output_count_(node.outputs().size()) {}

  void infer(Inference& inference) const override {
    const Dim count = Dim::unknown();
    for (size_t i = axis_ ? 1 : 0; i < inference.output_count(); ++i)
      inference.output(i).dims = Dims{i == kInverse ? Dim::unknown() : count};
    Dims dims = axis_ ? inference.dims(0) : Dims{product(inference.dims(0))};
    const Dim length = std::exchange(dims[resolve_axis(axis_.value_or(0), dims.size())], count);
    inference.output().dims = dims;
    if (inference.output_count() > kInverse) inference.output(kInverse).dims = Dims{length};
  }

  std::vector<Tensor> evaluate(std::span<const Tensor> inputs) const override {
    const Tensor input =
        axis_ ? inputs[0] : inputs[0].reshaped({static_cast<int64_t>(inputs[0].size())});
    const size_t axis = resolve_axis(axis_.value_or(0), input.shape().size());
    auto [firsts, first_equal] = group_slices(input, axis);
    if (!sorts_) std::ranges::sort(firsts);
    Shape inverse(first_equal.size());
    Shape counts(firsts.size());
    for (int64_t i = 0; i < std::ssize(firsts); ++i) inverse[firsts[i]] = i;
    for (size_t i = 0; i < inverse.size(); ++i) ++counts[inverse[i] = inverse[first_equal[i]]];

    std::vector<Tensor> results = {take_slices(input, axis, firsts)};
    for (const Shape* list : {&firsts, &inverse, &counts})
      results.push_back(Tensor::of({std::ssize(*list)}, *list));
    results.resize(output_count_);
    return results;
  }

 private:
  static constexpr size_t kInverse = 2;

  /// The slices across an axis, in groups of equal ones.
  struct Groups {
    /// The position of each group's first slice, in the order of the slices' values.
    Shape firsts;
    /// For each slice, the position of the first that equals it.
    Shape first_equal;
  };

  static Groups group_slices(const Tensor& input, size_t axis) {
    const Lines lines(input.shape(), axis);
    const std::vector<uint64_t> keys = sort_keys(input);
    const auto precedes = [&](int64_t a, int64_t b) {
      for (size_t row = 0; row < keys.size(); row += lines.length * lines.stride) {
        const uint64_t* left = &keys[row + a * lines.stride];
        const uint64_t* right = &keys[row + b * lines.stride];
        const auto [x, y] = std::mismatch(left, left + lines.stride, right);
        if (x != left + lines.stride) return *x < *y;
      }
      return false;
    };
    Shape order(lines.length);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, precedes);
    Groups groups{.firsts = {}, .first_equal = Shape(lines.length)};
    for (const int64_t position : order) {
      if (groups.firsts.empty() || precedes(groups.firsts.back(), position))
        groups.firsts.push_back(position);
      groups.first_equal[position] = groups.firsts.back();
    }
    return groups;
  }

  std::optional<int64_t> axis_;
  bool sorts_;
  size_t output_count_;
};

}  // namespace

void register_ranking(Registry& registry) {
  registry.add<ArgExtreme>("ArgMax", true);
  registry.add<ArgExtreme>("ArgMin", false);
  registry.add<Hardmax>("Hardmax");
  registry.add<TopK>("TopK");
  registry.add<Unique>("Unique");
}

}  // namespace kerf::ops

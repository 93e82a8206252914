// Operators that put elements in order: ArgMax, ArgMin, Hardmax and TopK.

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/arithmetic.h"
#include "base/fail.h"
#include "kernels/reduction.h"
#include "ops/lines.h"
#include "ops/reduction/sort_key.h"
#include "ops/registry.h"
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

}  // namespace

void register_ranking(Registry& registry) {
  registry.add<ArgExtreme>("ArgMax", true);
  registry.add<ArgExtreme>("ArgMin", false);
  registry.add<Hardmax>("Hardmax");
  registry.add<TopK>("TopK");
}

}  // namespace kerf::ops

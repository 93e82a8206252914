#include <algorithm>
#include <numeric>
#include <string_view>
#include <utility>

#include "ops/lines.h"
#include "ops/reduction/sort_key.h"
#include "ops/registry.h"
#include "ops/tensor_parts.h"
#include "tensor/convert.h"
#include "tensor/types.h"

namespace kerf::ops {
namespace {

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

    std::vector<Tensor> results = {take_along(input, axis, firsts)};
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

void register_unique(Registry& registry) { registry.add<Unique>("Unique"); }

}  // namespace kerf::ops

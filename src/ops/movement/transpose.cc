#include "ops/movement/transpose.h"

#include <algorithm>
#include <numeric>

#include "base/fail.h"
#include "kerf/text.h"
#include "ops/movement/copy.h"
#include "ops/registry.h"

namespace kerf::ops {
namespace {

Shape identity_permutation(size_t rank) {
  Shape axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

class Transpose final : public Operator {
 public:
  explicit Transpose(const Node& node)
      : Operator({.unaligned = {0}}), attributes_(node.attributes) {}

  void infer(Inference& inference) const override {
    inference.output().dims =
        permuted(inference.dims(0), permutation_of(attributes_, inference.rank(0)));
  }

  bool is_view(const Operands& inputs) const override {
    Shape moved = permutation_of(attributes_, inputs.rank(0));
    std::erase_if(moved, [&](int64_t axis) { return inputs.dims(0)[axis] == 1; });
    return std::ranges::is_sorted(moved);
  }

  Kernel prepare(Preparation& preparation) const override {
    const Shape permutation = permutation_of(attributes_, preparation.rank(0));
    return strided_read_kernel(preparation, preparation.output().shape,
                               permuted(dense_strides(preparation.shape(0)), permutation));
  }

 private:
  Attributes attributes_;
};

}  // namespace

Shape permutation_of(const Attributes& attributes, size_t rank) {
  const Shape axes = identity_permutation(rank);
  Shape permutation = attributes.find<Shape>("perm").value_or(Shape(axes.rbegin(), axes.rend()));
  if (!std::ranges::is_permutation(permutation, axes)) {
    fail(ErrorCode::InvalidModel, "{} is no permutation of {} axes", format_shape(permutation),
         rank);
  }
  return permutation;
}

Shape to_channels_last(size_t rank) {
  Shape axes = identity_permutation(rank);
  std::rotate(axes.begin() + 1, axes.begin() + 2, axes.end());
  return axes;
}

Shape to_channels_first(size_t rank) {
  Shape axes = identity_permutation(rank);
  std::rotate(axes.begin() + 1, axes.end() - 1, axes.end());
  return axes;
}

void register_transpose(Registry& registry) { registry.add<Transpose>("Transpose"); }

}  // namespace kerf::ops

#include "ops/movement/transpose.h"

#include <algorithm>

#include "base/fail.h"
#include "kerf/text.h"
#include "ops/movement/relayout.h"
#include "ops/registry.h"
#include "ops/shape_rules.h"

namespace kerf::ops {
namespace {

class Transpose final : public PermutingOperator {
 public:
  explicit Transpose(const Node& node) : attributes_(node.attributes) {}

  void infer(Inference& inference) const override {
    inference.output().dims =
        permuted(inference.dims(0), permutation_of(attributes_, inference.rank(0)));
  }

  Permutation permutation(const Shape& input) const override {
    return {input, permutation_of(attributes_, input.size())};
  }

 private:
  Attributes attributes_;
};

}  // namespace

Shape permutation_of(const Attributes& attributes, size_t rank) {
  const Shape axes = all_axes(rank);
  Shape permutation = attributes.find<Shape>("perm").value_or(Shape(axes.rbegin(), axes.rend()));
  if (!std::ranges::is_permutation(permutation, axes)) {
    fail(ErrorCode::InvalidModel, "{} is no permutation of {} axes", format_shape(permutation),
         rank);
  }
  return permutation;
}

Shape to_channels_last(size_t rank) {
  Shape axes = all_axes(rank);
  std::rotate(axes.begin() + 1, axes.begin() + 2, axes.end());
  return axes;
}

Shape to_channels_first(size_t rank) {
  Shape axes = all_axes(rank);
  std::rotate(axes.begin() + 1, axes.end() - 1, axes.end());
  return axes;
}

void register_transpose(Registry& registry) { registry.add<Transpose>("Transpose"); }

}  // namespace kerf::ops

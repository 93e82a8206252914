#include <algorithm>

#include "ops/registry.h"
#include "tensor/convert.h"

namespace kerf::ops {
namespace {

class NonZero final : public Operator {
 public:
  explicit NonZero(const Node& /*node*/) : Operator({.data_dependent = true}) {}

  void infer(Inference& inference) const override {
    inference.output().dims = unknown_dims(2);
    inference.output().dims =
        Dims{std::max<int64_t>(std::ssize(inference.dims(0)), 1), Dim::unknown()};
  }

  std::vector<Tensor> evaluate(std::span<const Tensor> inputs) const override {
    const Tensor mask = convert(inputs[0], ElementType::Bool);
    const std::span flags(static_cast<const uint8_t*>(mask.data()), mask.size());
    const Shape shape = mask.shape().empty() ? Shape{1} : mask.shape();
    const int64_t count = std::ssize(flags) - std::ranges::count(flags, 0);
    Tensor result(ElementType::Int64, {std::ssize(shape), count});
    int64_t* column = result.mutable_values<int64_t>().data();
    for (int64_t position = 0; position < std::ssize(flags); ++position) {
      if (flags[position] == 0) continue;
      int64_t rest = position;
      for (size_t axis = shape.size(); axis-- > 0; rest /= shape[axis])
        column[axis * count] = rest % shape[axis];
      ++column;
    }
    return {result};
  }
};

}  // namespace

void register_non_zero(Registry& registry) { registry.add<NonZero>("NonZero"); }

}  // namespace kerf::ops

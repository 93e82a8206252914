#include "base/fail.h"
#include "ops/elementwise/broadcast.h"
#include "ops/movement/copy.h"
#include "ops/registry.h"

namespace kerf::ops {
namespace {

class Expand final : public Operator {
 public:
  explicit Expand(const Node& /*node*/) : Operator({.shaping = {1}, .unaligned = {0}}) {}

  void infer(Inference& inference) const override {
    inference.output().dims = broadcast_dims(inference.dims(0), inference.sizes(1));
    inference.output().contents = inference[0].contents;  // Dropped again if there are now more.
  }

  bool is_view(const Operands& inputs) const override {
    return product(broadcast_dims(inputs.dims(0), inputs.sizes(1))) == product(inputs.dims(0));
  }

  Kernel prepare(Preparation& preparation) const override {
    const Shape& shape = preparation.output().shape;
    return strided_read_kernel(preparation, shape, broadcast_strides(preparation.shape(0), shape));
  }
};

class Tile final : public Operator {
 public:
  explicit Tile(const Node& /*node*/) : Operator({.shaping = {1}, .unaligned = {0}}) {}

  void infer(Inference& inference) const override {
    Dims dims = inference.dims(0);
    inference.require_count(1, static_cast<int64_t>(dims.size()));
    const Dims repeats = inference.sizes(1);
    for (size_t axis = 0; axis < dims.size(); ++axis) dims[axis] = dims[axis] * repeats[axis];
    inference.output().dims = dims;
  }

  Kernel prepare(Preparation& preparation) const override {
    // Each axis is walked as two: its repeats, which do not move in the input, and then itself.
    const Shape input = preparation.shape(0);
    const Shape input_strides = dense_strides(input);
    const Shape repeats = preparation.integers(1);
    Shape shape;
    Shape strides;
    for (size_t axis = 0; axis < input.size(); ++axis) {
      shape.insert(shape.end(), {repeats[axis], input[axis]});
      strides.insert(strides.end(), {0, input_strides[axis]});
    }
    return strided_read_kernel(preparation, shape, strides);
  }
};

}  // namespace

void register_expand(Registry& registry) {
  registry.add<Expand>("Expand");
  registry.add<Tile>("Tile");
}

}  // namespace kerf::ops

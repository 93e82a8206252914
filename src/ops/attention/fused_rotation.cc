#include "ops/attention/fused_rotation.h"

#include "kernels/rotation.h"
#include "ops/elementwise/broadcast.h"
#include "tensor/strided_walk.h"

namespace kerf::ops {
namespace {

class FusedRotation final : public Operator {
 public:
  FusedRotation() : Operator({.overwritable = {0}}) {}

  void infer(Inference& inference) const override {
    inference.output().type = ElementType::Float32;
    inference.output().dims = broadcast_dims(inference);
  }

  double flops_per_output(const Operands& /*inputs*/) const override { return 3; }

  Kernel prepare(Preparation& preparation) const override {
    const Shape& shape = preparation.output().shape;
    const auto strides = [&](size_t input) {
      return broadcast_strides(preparation.shape(input), shape);
    };
    const auto length = static_cast<size_t>(shape.back());
    Shape rows = shape;
    rows.back() = 1;
    const StridedWalk<3> walk(rows, {strides(0), strides(1), strides(2)});
    return [=](const Buffers& buffers) {
      const auto rotate_run = [&](size_t first, const auto& offsets, size_t count) {
        for (size_t i = 0; i < count; ++i) {
          const auto row = [&](size_t input) {
            return buffers.in<float>(input) + offsets[input] + i * walk.steps()[input];
          };
          kernels::rotate_halves(row(0), row(1), row(2),
                                 buffers.out<float>() + (first + i) * length, length / 2);
        }
      };
      buffers.team().for_ranges(walk.size(), 2 * length, [&](size_t begin, size_t end) {
        walk.for_runs(begin, end, rotate_run);
      });
    };
  }
};

}  // namespace

OperatorPtr fused_rotation() { return std::make_shared<FusedRotation>(); }

}  // namespace kerf::ops

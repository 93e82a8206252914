#include "ops/elementwise/formula.h"

#include <algorithm>

#include "ops/elementwise/broadcast.h"
#include "ops/movement/copy.h"

namespace kerf::ops {
namespace {

using kernels::Formula;

/// The strides with which an input is read as if it had `rank` axes, all as long as the output's.
Shape repeating_strides(const Preparation& preparation, size_t input, size_t rank) {
  const Shape shape = preparation.shape(input);
  Shape strides = strides_of(shape, preparation.row_stride(input));
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) strides[axis] = 0;
  }
  strides.insert(strides.begin(), rank - shape.size(), 0);
  return strides;
}

Kernel formula_kernel(const Preparation& preparation, Formula formula) {
  const Result& output = preparation.output();
  std::vector<Shape> strides;
  for (size_t i = 0; i < preparation.size(); ++i)
    strides.push_back(repeating_strides(preparation, i, output.shape.size()));
  return
      [loop = kernels::FormulaLoop(std::move(formula), output.shape, strides, strides_of(output)),
       count = strides.size()](const Buffers& buffers) {
        std::array<const float*, Formula::kMostInputs> inputs;
        for (size_t i = 0; i < count; ++i) inputs[i] = buffers.in<float>(i);
        loop.run(buffers.team(), std::span(inputs).first(count), buffers.out<float>());
      };
}

class FormulaOperator final : public ElementwiseOperator {
 public:
  explicit FormulaOperator(Formula formula)
      : ElementwiseOperator({.overwritable = InputSet::all(),
                             .strided = InputSet::all(),
                             .strided_output = true,
                             .elementwise = true}),
        formula_(std::move(formula)) {}

  void infer(Inference& inference) const override {
    inference.output().type = ElementType::Float32;
    inference.output().dims = broadcast_dims(inference);
  }

  Kernel prepare(Preparation& preparation) const override {
    return formula_kernel(preparation, formula_);
  }

  std::optional<Formula> formula(const Operands& /*inputs*/) const override { return formula_; }

  double flops_per_output(const Operands& /*inputs*/) const override {
    return static_cast<double>(formula_.steps.size());
  }

 private:
  Formula formula_;
};

}  // namespace

OperatorPtr formula_operator(Formula formula) {
  return std::make_shared<FormulaOperator>(std::move(formula));
}

std::optional<Formula> formula_of(const Operator& op, const Operands& inputs) {
  const auto is_float32 = [](const Facts* input) {
    return !input || input->type == ElementType::Float32;
  };
  if (!op.traits().elementwise || !std::ranges::all_of(inputs.all(), is_float32))
    return std::nullopt;
  if (const std::optional<kernels::Activation> activation = op.as_activation(inputs))
    return Formula{{{*activation, {Formula::input(0)}}}};
  const auto* elementwise = dynamic_cast<const ElementwiseOperator*>(&op);
  return elementwise ? elementwise->formula(inputs) : std::nullopt;
}

}  // namespace kerf::ops

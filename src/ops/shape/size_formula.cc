#include "ops/shape/size_formula.h"

#include "graph/dim_variables.h"

namespace kerf::ops {
namespace {

class Sizes final : public Operator {
 public:
  explicit Sizes(SizeFormula formula)
      : Operator({.reads_only_shape = true}), formula_(std::move(formula)) {}

  void infer(Inference& inference) const override {
    Facts& output = inference.output();
    output = Facts::of(ElementType::Int64, formula_.shape);
    Dims values;
    for (size_t i = 0; i < inference.size(); ++i)
      values.push_back(inference.dims(i)[formula_.axes[i]]);
    Dims& contents = output.contents.emplace();
    for (const Dim& element : formula_.elements)
      contents.push_back(substitute(element, formula_.variables, values));
  }

 private:
  SizeFormula formula_;
};

}  // namespace

OperatorPtr size_operator(SizeFormula formula) {
  return std::make_shared<Sizes>(std::move(formula));
}

}  // namespace kerf::ops

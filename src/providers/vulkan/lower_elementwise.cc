// Element-wise operators. A result keeps the order of its largest source.
#include <algorithm>

#include "ops/operands.h"
#include "providers/vulkan/epilogue.h"
#include "providers/vulkan/lowerings.h"
#include "providers/vulkan/walks.h"
#include "tensor/shape.h"

namespace kerf::vulkan {
namespace {

/// The dispatches of one node, all of which have its result's shape.
class Steps {
 public:
  Steps(Builder& builder, const Node& node)
      : builder_(builder), node_(node), shape_(shape_of(node.output())) {
    size_t largest = 0;
    for (const Value* input : node.inputs()) {
      if (!input || input->facts.constant || element_count(shape_of(input)) <= largest) continue;
      largest = element_count(shape_of(input));
      order_ = builder.view_of(input).broadcast_to(shape_).order();
    }
  }

  View input(size_t index) const { return builder_.view_of(node_.input(index)); }

  /// Adds function(operation(sources...)). The last step gives the node's result, and may apply the
  /// node that follows.
  View add(bool is_last, int operation, std::span<const View> sources,
           const Function& function = {}) const {
    Epilogue epilogue{node_.output(), function};
    if (is_last && function.code == kIdentity) epilogue.take_function(builder_);
    View result =
        is_last ? builder_.allocate_for(epilogue.value, order_) : builder_.allocate(shape_, order_);
    const View& second = sources[std::min<size_t>(1, sources.size() - 1)];
    combine(builder_, operation, {result, sources.front(), second, sources.back()},
            epilogue.function);
    return result;
  }

  /// The only step, whose sources are these inputs.
  void apply(int operation, std::initializer_list<size_t> inputs,
             const Function& function = {}) const {
    std::vector<View> sources;
    for (const size_t index : inputs) sources.push_back(input(index));
    add(true, operation, sources, function);
  }

 private:
  Builder& builder_;
  const Node& node_;
  Shape shape_;
  Shape order_ = row_major(shape_.size());
};

static_assert(static_cast<int>(kernels::Arithmetic::Add) + kAdd == kAdd &&
              static_cast<int>(kernels::Arithmetic::Rectify) + kAdd == kRectify);

int operation_of(const kernels::Formula::Step& step) {
  if (const auto* arithmetic = std::get_if<kernels::Arithmetic>(&step.operation))
    return static_cast<int>(*arithmetic) + kAdd;
  return std::holds_alternative<kernels::Formula::MultiplyAdd>(step.operation) ? kMultiplyAdd
                                                                               : kCopy;
}

}  // namespace

void lower_formula(Builder& builder, const Node& node, int /*code*/) {
  const kernels::Formula formula = formula_on_device(node).value();
  const Steps steps(builder, node);
  std::vector<View> results;
  for (const kernels::Formula::Step& step : formula.steps) {
    std::vector<View> sources;
    for (const kernels::Formula::Term& term : step.terms)
      sources.push_back(term.is_step ? results[term.index] : steps.input(term.index));
    const int operation = operation_of(step);
    results.push_back(steps.add(&step == &formula.steps.back(), operation, sources,
                                operation == kCopy ? function_of(step).value() : Function()));
  }
}

void lower_function(Builder& builder, const Node& node, int code) {
  Steps(builder, node).apply(kCopy, {0}, {code});
}

void lower_fold(Builder& builder, const Node& node, int code) {
  const Steps steps(builder, node);
  const size_t count = node.inputs().size();
  const bool is_mean = node.is("Mean");
  View total = steps.input(0);
  for (size_t i = 1; i < count; ++i)
    total = steps.add(i + 1 == count && !is_mean, code, std::array{total, steps.input(i)});
  if (count == 1) {
    builder.bind(node.output(), total);
  } else if (is_mean) {
    steps.add(true, kDivide, std::array{total, builder.scalar(static_cast<float>(count))});
  }
}

void lower_clip(Builder& builder, const Node& node, int code) {
  if (formula_on_device(node)) return lower_formula(builder, node, code);
  const Steps steps(builder, node);
  View result = steps.input(0);
  for (const size_t bound : {1, 2}) {
    if (!node.input(bound)) continue;
    result = steps.add(bound == 2 || !node.input(2), bound == 1 ? kMaximum : kMinimum,
                       std::array{result, steps.input(bound)});
  }
}

void lower_power(Builder& builder, const Node& node, int code) {
  (formula_on_device(node) ? lower_formula : lower_fold)(builder, node, code);
}

void lower_greater(Builder& builder, const Node& node, int code) {
  Steps(builder, node).apply(code, {1, 0});
}

void lower_where(Builder& builder, const Node& node, int code) {
  Steps(builder, node).apply(code, {0, 1, 2});
}

void lower_cast(Builder& builder, const Node& node, int code) {
  const bool rounds = node.output()->facts.type == ElementType::Float16 &&
                      node.input(0)->facts.type == ElementType::Float32;
  if (rounds) return lower_function(builder, node, code);
  builder.bind(node.output(), builder.view_of(node.input(0)));
}

void lower_quantization(Builder& builder, const Node& node, int code) {
  const Steps steps(builder, node);
  std::array sources = {steps.input(0), steps.input(1),
                        node.input(2) ? steps.input(2) : builder.scalar(0)};
  for (const size_t i : {1, 2}) {
    const auto count = static_cast<int64_t>(element_count(sources[i].shape));
    if (count == 1) continue;
    Shape shape(sources[0].rank(), 1);
    shape[axis_of(node, 1)] = count;
    sources[i] = sources[i].reshaped(shape).value();
  }
  const float least = node.output()->facts.type == ElementType::Int8 ? -128 : 0;
  steps.add(true, code, sources,
            code == kQuantize ? Function{kClamp, least, least + 255} : Function());
}

}  // namespace kerf::vulkan

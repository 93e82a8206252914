#include "providers/vulkan/epilogue.h"

#include "ops/bound_operator.h"
#include "ops/elementwise/formula.h"
#include "passes/match.h"

namespace kerf::vulkan {
namespace {

static_assert(static_cast<int>(kernels::Activation::Kind::Sigmoid) == kSigmoid &&
              static_cast<int>(kernels::Activation::Kind::Sqrt) == kSqrt);

/// What the value's only reader adds to it, if that leaves its shape alone.
const Value* addend_of(const Value* value) {
  const Node* reader = match::only_reader(value);
  if (!reader || !(reader->is("Add") || reader->is("Sum")) || reader->inputs().size() != 2 ||
      shape_of(reader->output()) != shape_of(value)) {
    return nullptr;
  }
  return reader->input(reader->input(0) == value ? 1 : 0);
}

const Value* absorb_reader(Builder& builder, const Value* value) {
  const Node& reader = *match::only_reader(value);
  builder.absorb(reader);
  return reader.output();
}

}  // namespace

std::optional<kernels::Formula> formula_on_device(const Node& node) {
  std::vector<const Facts*> inputs = input_facts(node);
  std::vector<Facts> widened(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!inputs[i]) continue;
    widened[i] = *inputs[i];
    widened[i].type = ElementType::Float32;
    inputs[i] = &widened[i];
  }
  return ops::formula_of(*BoundOperator(node), Operands(inputs));
}

std::optional<Function> function_of(const kernels::Formula::Step& step) {
  if (const auto* activation = std::get_if<kernels::Activation>(&step.operation))
    return Function{static_cast<int>(activation->kind), activation->alpha, activation->beta};
  const auto* function = std::get_if<kernels::Function>(&step.operation);
  if (!function) return std::nullopt;
  switch (function->kind) {
    using enum kernels::Function::Kind;
    case Negate: return Function{kNegate};
    case Absolute: return Function{kAbsolute};
    case Reciprocal: return Function{kReciprocal};
    case Floor: return Function{kFloor};
    case Ceiling: return Function{kCeiling};
    case Round: return Function{kRound};
    case Logarithm: return Function{kLogarithm};
    case Softplus: return Function{kSoftplus};
    case Mish: return Function{kMish};
    case ExponentialUnit:
      if (function->width != 1) return Function{kCelu, function->width};
      return Function{kSelu, function->slope, static_cast<float>(function->depth)};
    // Vulkan allows these an error of 1 in 2,048.
    case Sine:
    case Cosine: break;
  }
  return std::nullopt;
}

void Epilogue::take_function(Builder& builder) {
  const Node* reader = match::only_reader(value);
  if (!reader || reader->input(0) != value) return;
  const std::optional<kernels::Formula> formula = formula_on_device(*reader);
  const std::optional<Function> found =
      formula && formula->steps.size() == 1 ? function_of(formula->steps[0]) : std::nullopt;
  if (!found) return;
  function = *found;
  value = absorb_reader(builder, value);
}

void Epilogue::take_residual(Builder& builder) {
  const Value* addend = addend_of(value);
  if (residual || !addend || !builder.has(addend)) return;
  residual = addend;
  residual_place = function.code == kIdentity ? kResidualBeforeFunction : kResidualAfterFunction;
  value = absorb_reader(builder, value);
}

const Value* Epilogue::take_bias(Builder& builder) {
  const Value* addend = addend_of(value);
  if (!match::is_row_constant(addend, value)) return nullptr;
  value = absorb_reader(builder, value);
  return addend;
}

void Epilogue::take_all(Builder& builder) {
  take_residual(builder);
  take_function(builder);
  take_residual(builder);
}

}  // namespace kerf::vulkan

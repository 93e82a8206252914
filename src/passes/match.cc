#include "passes/match.h"

#include <cmath>

#include "ops/bound_operator.h"
#include "ops/integer_list.h"
#include "tensor/convert.h"

namespace kerf::match {
namespace {

bool raises_rank(const Weight& constant, const Value* other) {
  const size_t rank = constant.shape().size();
  return rank > 0 && (!other->facts.dims || other->facts.dims->size() < rank);
}

}  // namespace

Node* producer(const Value* value, std::string_view op_type) {
  Node* node = value ? value->producer() : nullptr;
  return node && node->is(op_type) ? node : nullptr;
}

bool is_float32(const Value* value) { return value && value->facts.type == ElementType::Float32; }

std::optional<double> scalar(const Value* value, const Value* other) {
  const Weight* constant = value && other ? value->facts.constant.get() : nullptr;
  if (!constant || constant->size() != 1 || !is_convertible(constant->type()) ||
      raises_rank(*constant, other))
    return {};
  return to_vector<double>(constant->values())[0];
}

std::optional<Scaled> scaled(const Value* value) {
  if (const Node* divide = producer(value, "Div"); divide && is_float32(value)) {
    const std::optional<double> divisor = scalar(divide->input(1), divide->input(0));
    if (divisor) return Scaled{divide->input(0), 1 / *divisor};
  }
  std::optional<Scaled> found;
  either_order(producer(value, "Mul"), [&](Value* tensor, const Value* constant) {
    if (const std::optional<double> factor = scalar(constant, tensor)) found = {tensor, *factor};
    return found.has_value();
  });
  return found;
}

std::optional<Part> part(const Value* value) {
  const Node* node = value ? value->producer() : nullptr;
  if (!node || !node->input(0) || !node->input(0)->facts.dims || !value->facts.dims) return {};
  const Dims& dims = *node->input(0)->facts.dims;
  const std::vector<const Facts*> facts = input_facts(*node);
  const Operands inputs(facts);
  std::optional<size_t> axis;
  Dim start = 0;
  if (node->is("Split")) {
    axis = resolve_axis(node->attributes.integer("axis", 0), dims.size());
    for (size_t i = 0; node->output(i) != value; ++i) {
      if (!node->output(i) || !node->output(i)->facts.dims) return {};
      start = start + (*node->output(i)->facts.dims)[*axis];
    }
  } else if (node->is("Gather") && inputs.knows_values(1) && inputs.rank(1) == 0) {
    axis = resolve_axis(node->attributes.integer("axis", 0), dims.size());
    start = inputs.integer(1);
  } else if (node->is("Slice")) {
    const std::optional<Dims> starts = ops::IntegerList(*node, "starts", 1).traced(inputs);
    const std::optional<Dims> axes = ops::IntegerList(*node, "axes", 3).traced(inputs);
    const std::optional<Dims> steps = ops::IntegerList(*node, "steps", 4).traced(inputs);
    if (!starts || starts->size() != 1 || !axes || !to_shape(*axes) ||
        (steps != Dims() && steps != Dims{1})) {
      return {};
    }
    axis = resolve_axis(axes->empty() ? 0 : axes->front().number(), dims.size());
    start = starts->front();
  }
  if (!axis) return {};
  const Dim length = node->is("Gather") ? 1 : (*value->facts.dims)[*axis];
  if (start.is_number() && start.number() < 0) start = start + dims[*axis];
  if (!start.is_number() || start.number() < 0 || !length.is_number() || length == 0) return {};
  return Part{node->input(0), *axis, start.number(), length.number()};
}

bool is_about(std::optional<double> number, double expected) {
  return number && std::fabs(*number - expected) <= 1e-6 * std::fabs(expected);
}

bool is_row_constant(const Value* value, const Value* other) {
  const Weight* constant = value && other ? value->facts.constant.get() : nullptr;
  if (!constant || constant->shape().empty() || raises_rank(*constant, other)) return false;
  const int64_t length = constant->shape().back();
  return std::cmp_equal(constant->size(), length) && other->facts.dims.value().back() == length;
}

}  // namespace kerf::match

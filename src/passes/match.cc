#include "passes/match.h"

#include <cmath>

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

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

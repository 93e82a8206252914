#include <algorithm>

#include "passes/match.h"
#include "tensor/convert.h"
#include "transform/optimize/rules.h"

namespace kerf::rules {
namespace {

/// Whether the value is a constant whose elements all equal `number`.
bool is_all(const Value* value, double number) {
  constexpr size_t kMostElementsRead = size_t{1} << 16;
  const Weight* constant = value ? value->facts.constant.get() : nullptr;
  return constant && is_convertible(constant->type()) && constant->size() <= kMostElementsRead &&
         std::ranges::all_of(to_vector<double>(constant->values()),
                             [=](double element) { return element == number; });
}

/// Whether broadcasting leaves this input of the node as it is.
bool has_result_shape(const Node& node, const Value* input) {
  const auto is_harmless = [&](const Value* other) {
    return other == input || other->facts.has_rank(0);
  };
  return (input->facts.dims && input->facts.dims == node.output()->facts.dims) ||
         std::ranges::all_of(node.inputs(), is_harmless);
}

/// The input that an element-wise node passes on, if the others are neutral.
Value* passed_operand(const Node& node) {
  const auto beside = [&](double neutral, bool commutes) -> Value* {
    if (is_all(node.input(1), neutral)) return node.input(0);
    return commutes && is_all(node.input(0), neutral) ? node.input(1) : nullptr;
  };
  if (node.is("Add") || node.is("Or") || node.is("Xor")) return beside(0, true);
  if (node.is("Mul") || node.is("And")) return beside(1, true);
  if (node.is("Sub")) return beside(0, false);
  if (node.is("Div") || node.is("Pow")) return beside(1, false);
  if (node.is("Where") && is_all(node.input(0), 1)) return node.input(1);
  if (node.is("Where") && is_all(node.input(0), 0)) return node.input(2);
  return nullptr;
}

bool is_pooling_of_single_pixels(const Node& node) {
  const auto are_all = [&](std::string_view name, int64_t number) {
    return std::ranges::all_of(node.attributes.integers(name),
                               [=](int64_t element) { return element == number; });
  };
  return (node.is("MaxPool") || node.is("AveragePool")) && are_all("kernel_shape", 1) &&
         are_all("strides", 1) && are_all("pads", 0);
}

bool passes_first_input(const Node& node) {
  if (node.is("Dropout")) return !node.input(2) || is_all(node.input(2), 0);
  if (node.is("Tile")) return is_all(node.input(1), 1);
  if (node.is("Split")) return node.outputs().size() == 1;
  if (node.is("Pad") && node.attributes.has("pads"))
    return std::ranges::none_of(node.attributes.integers("pads"), std::identity());
  if (node.is("Sum") || node.is("Mean") || node.is("Max") || node.is("Min"))
    return node.inputs().size() == 1;
  return is_pooling_of_single_pixels(node);
}

}  // namespace

bool remove_neutral(const Node& node, Patch& patch) {
  if (!node.output()) return false;
  if (passes_first_input(node)) return patch.replace_with(node.input(0));
  Value* passed = passed_operand(node);
  return passed && has_result_shape(node, passed) && patch.replace_with(passed);
}

bool remove_repeated_function(const Node& node, Patch& patch) {
  const Node* first = node.domain.empty() ? match::producer(node.input(0), node.op_type) : nullptr;
  if (!first) return false;
  if (node.is("Not") || node.is("Neg")) return patch.replace_with(first->input(0));
  const bool is_idempotent = node.is("Relu") || node.is("Abs") || node.is("Floor") ||
                             node.is("Ceil") || node.is("Round") || node.is("Sign");
  return is_idempotent && patch.replace_with(node.input(0));
}

}  // namespace kerf::rules

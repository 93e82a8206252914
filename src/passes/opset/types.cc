#include <algorithm>
#include <map>

#include "graph/model.h"
#include "ops/versions.h"
#include "passes/match.h"
#include "passes/opset/rules.h"
#include "tensor/types.h"

namespace kerf::opset {
namespace {

using match::is_among;

bool is_optional(const Value& value) {
  return declared_info(value).is_optional || (value.producer() && value.producer()->is("Optional"));
}

/// The schema table does not tell sequences from optionals.
std::optional<std::string> container_fault(const Node& node, int64_t opset) {
  const auto has_optional = [](std::span<Value* const> values) {
    return std::ranges::any_of(values, [](Value* value) { return value && is_optional(*value); });
  };
  if (opset < 16 && is_among(node, "Identity If Loop") &&
      (has_optional(node.inputs()) || has_optional(node.outputs()))) {
    return "passing an optional on needs opset 16";
  }
  if (opset < 18 && is_among(node, "OptionalGetElement OptionalHasElement") &&
      (!node.input(0) ||
       (!is_optional(*node.input(0)) && node.input(0)->facts.type != ElementType::Undefined))) {
    return "an input that is no optional needs opset 18";
  }
  return {};
}

/// Before opset 11, an If's branches gave equal shapes, and a Scan's axes counted from the start.
std::optional<std::string> control_flow_fault(const Node& node, int64_t opset) {
  if (opset >= 11) return {};
  if (node.is("Scan")) {
    for (const char* name : {"scan_input_axes", "scan_output_axes"}) {
      const Shape axes = node.attributes.integers(name);
      if (!axes.empty() && std::ranges::min(axes) < 0) return "negative axes need opset 11";
    }
  }
  const std::vector<const Graph*> branches = subgraphs_of(node);
  const auto are_alike = [](const Value* a, const Value* b) {
    const std::optional<Dims>& first = a->facts.dims;
    const std::optional<Dims>& second = b->facts.dims;
    return !first || !second || may_match(*first, *second);
  };
  if (node.is("If") && branches.size() == 2 &&
      !std::ranges::equal(branches[0]->outputs(), branches[1]->outputs(), are_alike)) {
    return "branches with different shapes need opset 11";
  }
  return {};
}

/// The types that hold every value of `type`, the narrowest first.
std::vector<ElementType> wider_types(ElementType type) {
  using enum ElementType;
  if (is_narrow_float(type)) return {Float32};
  if (type == Bool || (is_integer(type) && bit_width(type) <= 16)) return {Int32, Float32};
  if (type == Int32 || type == UInt32) return {Int64, Float64};
  return {};
}

/// Those whose results on integers are the same in any type that holds the inputs.
constexpr std::string_view kSelections =
    "ArgMax ArgMin Compress Equal Flatten GatherND Greater Less MaxPool Pad ReduceMax ReduceMin "
    "TopK Where";
/// The same, if that type is an integer too: what overflows wraps around in the end.
constexpr std::string_view kIntegerArithmetic = "Add CumSum Div Mul Sub";
/// Those that are defined by their inputs' bits, or whose attributes give their results' types.
constexpr std::string_view kTypeBound =
    "Bernoulli BitCast Cast CastLike Constant ConstantOfShape EyeLike Identity QuantizeLinear "
    "RandomNormalLike RandomUniformLike SplitToSequence Optional";

Values compute_in_wider_types(Draft& draft) {
  const Node& node = draft.node();
  const OperatorVersion version = *OperatorVersion::find(node.op_type, draft.target());
  const auto can_stand_for = [&](ElementType wider, ElementType type) {
    if (is_floating(type)) return !is_among(node, kTypeBound);
    return is_among(node, kSelections) || (is_integer(wider) && is_among(node, kIntegerArithmetic));
  };
  std::map<size_t, ElementType> chosen;
  for (size_t i = 0; i < node.inputs().size(); ++i) {
    if (!draft.input(i)) continue;
    const TypeConstraint constraint = *version.input(i);
    const ElementType type = draft.type(i);
    // Narrow floats are always widened, since older versions want all floats to be alike.
    if (constraint.allows(type) && !is_narrow_float(type)) continue;
    const std::vector<ElementType> candidates = wider_types(type);
    const auto wider = std::ranges::find_if(candidates, [&](ElementType candidate) {
      return constraint.allows(candidate) && can_stand_for(candidate, type);
    });
    if (wider == candidates.end()) return {};
    draft.set_input(i, draft.cast(draft.input(i), chosen[constraint.index] = *wider));
  }
  if (chosen.empty()) return {};
  Values outputs = draft.emit();
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (!node.output(i) || !chosen.contains(version.output(i)->index)) continue;
    if (node.output(i)->facts.type == ElementType::Undefined) return {};
    outputs[i] = draft.cast(outputs[i], node.output(i)->facts.type);
  }
  return outputs;
}

Value* extreme(Draft& draft, bool is_largest, Value* a, Value* b) {
  return draft.add("Where", {draft.add(is_largest ? "Greater" : "Less", {a, b}), a, b});
}

/// Max, Min, Clip and Relu took no integers at first, but comparisons did.
Values select_integers(Draft& draft) {
  const Node& node = draft.node();
  Value* result = draft.input(0);
  if (node.is("Relu")) return {extreme(draft, true, result, draft.number(0, result))};
  for (size_t i = 1; i < node.inputs().size(); ++i) {
    const bool is_largest = node.is("Clip") ? i == 1 : node.is("Max");
    if (draft.input(i)) result = extreme(draft, is_largest, result, draft.input(i));
  }
  return {result};
}

}  // namespace

std::optional<std::string> type_fault(const Node& node, int64_t opset) {
  const std::optional<OperatorVersion> version = OperatorVersion::find(node.op_type, opset);
  if (!version) return {};
  std::optional<std::string> fault = container_fault(node, opset);
  if (!fault) fault = control_flow_fault(node, opset);
  std::map<size_t, ElementType> bound;
  const auto check = [&](const Value* value, const std::optional<TypeConstraint>& constraint) {
    if (fault || !value || !constraint || value->facts.type == ElementType::Undefined) return;
    // The facts of an optional are those of what it holds.
    if (is_optional(*value)) return;
    const ElementType type = value->facts.type;
    const ElementType first = bound.emplace(constraint->index, type).first->second;
    if (!constraint->allows(type)) {
      fault = fmt::format("it does not work on {} in opset {}", to_string(type), opset);
    } else if (first != type && !constraint->is_mixed) {
      fault = fmt::format("it does not mix {} and {} in opset {}", to_string(first),
                          to_string(type), opset);
    }
  };
  for (size_t i = 0; i < node.inputs().size(); ++i) check(node.input(i), version->input(i));
  for (size_t i = 0; i < node.outputs().size(); ++i) check(node.output(i), version->output(i));
  return fault;
}

Values change_types(Draft& draft) {
  const Node& node = draft.node();
  const std::string fault = type_fault(node, draft.target()).value_or("");
  // The extreme of no elements is that of their type.
  if (draft.lacks(0) || !subgraphs_of(node).empty()) refuse("{}", fault);
  if (is_among(node, "Clip Max Min Relu") && is_integer(draft.type(0)))
    return select_integers(draft);
  if (node.is("Pow") && is_floating(draft.type(0)) && draft.type(0) != draft.type(1)) {
    draft.set_input(0, draft.widened(0));
    draft.set_input(1, draft.add("CastLike", {draft.input(1), draft.widened(0)}));
    return {draft.narrowed(draft.emit()[0], 0)};
  }
  Values outputs = compute_in_wider_types(draft);
  if (outputs.empty()) refuse("{}", fault);
  return outputs;
}

}  // namespace kerf::opset

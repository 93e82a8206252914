#include <algorithm>
#include <array>
#include <cmath>

#include "ops/movement/transpose.h"
#include "ops/operands.h"
#include "passes/match.h"
#include "providers/xnnpack/lowering.h"

namespace kerf::xnnpack {
namespace {

void lower_reshape(const Node& node, Lowering& lowering) {
  const Operand input = lowering.get(node.input(0));
  const Shape shape = shape_of(node.output());
  const Shape order = plain_order(input.shape.size());
  if (shape == input.shape) return lowering.set(node.output(), input);
  lowering.set(
      node.output(),
      (input.is_dense_in(order) ? input : lowering.arranged(node.input(0), order)).viewed(shape));
}

void lower_transpose(const Node& node, Lowering& lowering) {
  const Operand input = lowering.get(node.input(0));
  lowering.set(node.output(),
               input.transposed(ops::permutation_of(node.attributes, input.shape.size())));
}

const char* cut_objection(const Node& node) {
  if (node.is("Slice"))
    return match::part(node.output()) ? nullptr : "it does not take a fixed run of one axis";
  return std::ranges::count(node.outputs(), nullptr) == 0 ? nullptr : "it omits an output";
}

void lower_cut(const Node& node, Lowering& lowering) {
  for (const Value* output : node.outputs()) {
    const match::Part part = match::part(output).value();
    lowering.set(output, lowering.get(part.whole).part(part.axis, part.start, part.length));
  }
}

void lower_concat(const Node& node, Lowering& lowering) {
  Plan& plan = lowering.plan();
  const std::optional<kernels::Coding> coding = wanted_coding(node.output());
  std::vector<Operand> parts;
  size_t leader = 0;
  for (const Value* input : node.inputs()) {
    if (input->facts.constant && input->facts.constant->size() == 0) continue;
    const Operand part = lowering.get(input);
    parts.push_back(coding ? lowering.quantized(part, *coding) : lowering.floats(part));
    if (!plan.is_computed(parts[leader])) leader = parts.size() - 1;
  }
  const Operand whole =
      plan.allocate(parts[leader], shape_of(node.output()), parts[leader].order());
  const size_t axis = resolve_axis(node.attributes.integer("axis", 0), whole.shape.size());
  int64_t start = 0;
  for (const Operand& part : parts) {
    plan.copy(lowering.stored_as(whole.type, part), whole.part(axis, start, part.shape[axis]));
    start += part.shape[axis];
  }
  lowering.set(node.output(), whole);
}

const char* pad_objection(const Node& node) {
  const std::optional<match::Padding> padding = match::constant_padding(&node);
  const bool adds = padding && !padding->amounts.empty() &&
                    std::ranges::min(padding->amounts) >= 0 && !std::isnan(padding->filler);
  return adds ? nullptr : "it does not add fixed amounts of a constant to all axes";
}

void lower_pad(const Node& node, Lowering& lowering) {
  const match::Padding padding = match::constant_padding(&node).value();
  const auto filler = static_cast<float>(padding.filler);
  const Target target = plain_target(node.output(), lowering.get(node.input(0)).order());
  std::array<size_t, XNN_MAX_TENSOR_DIMS> before = {};
  std::array<size_t, XNN_MAX_TENSOR_DIMS> after = {};
  for (size_t i = 0; i < target.order.size(); ++i) {
    before[i] = padding.amounts[target.order[i]];
    after[i] = padding.amounts[target.order[i] + target.order.size()];
  }
  lowering.compute({lowering.arranged(node.input(0), target.order)}, target,
                   [&](xnn_subgraph_t subgraph) {
                     return lowering.api().xnn_define_static_constant_pad(
                         subgraph, before.data(), after.data(), filler, 0, 1, 0);
                   });
}

constexpr auto kMovementRules = std::to_array<Rule>({
    {"Reshape Flatten Squeeze Unsqueeze Identity", nullptr, lower_reshape},
    {"Transpose", nullptr, lower_transpose},
    {"Split Slice", cut_objection, lower_cut},
    {"Concat", nullptr, lower_concat},
    {"Pad", pad_objection, lower_pad},
});

}  // namespace

std::span<const Rule> movement_rules() { return kMovementRules; }

}  // namespace kerf::xnnpack

#include "base/fail.h"
#include "base/stop.h"
#include "passes/match.h"
#include "providers/catalog.h"
#include "providers/xnnpack/lowering.h"

namespace kerf::xnnpack {
namespace {

/// Waking its threads takes some 50 microseconds, and what crosses is transposed.
constexpr Provider::Handover kCrossing = {.flops_per_call = 5e6, .flops_per_byte = 10};

const Rule* rule_for(const Node& node) {
  for (const auto family : {layer_rules(), window_rules(), elementwise_rules(), movement_rules()}) {
    for (const Rule& rule : family) {
      if (match::is_among(node, rule.op_types)) return &rule;
    }
  }
  return nullptr;
}

const char* objection_to(const Node& node) {
  if (finishes_integer_layer(node)) return nullptr;
  const Rule* rule = rule_for(node);
  if (!rule || !node.output()) return "XNNPACK has no such operator";
  for (const std::span<Value* const> values : {node.inputs(), node.outputs()}) {
    for (const Value* value : values) {
      if (value && !(value->facts.dims && value->facts.dims->size() <= XNN_MAX_TENSOR_DIMS))
        return "its operands are not known to have at most six axes";
    }
  }
  const bool has_codes = node.op_type.ends_with("Linear") || node.is("ConvInteger");
  if (!has_codes && !is_float(node.output()))
    return "it does not compute on float32 or narrower floats";
  for (const Use& use : node.output()->uses()) {
    if (use.node->is("IsNaN"))
      return "its result is tested for NaN, which XNNPACK turns into a number";
  }
  return rule->objection ? rule->objection(node) : nullptr;
}

class Xnnpack final : public Delegate {
 public:
  explicit Xnnpack(ProviderSettings& settings) : Delegate(settings, kCrossing), api_(settings) {}

  std::unique_ptr<Executable> build(const Graph& graph) const override {
    auto plan = std::make_unique<Plan>(api_);
    Lowering lowering(*plan);
    for (const Value* input : graph.inputs()) {
      const Operand given = plan->add_input(input->facts.type, shape_of(input));
      lowering.set(input,
                   given.is_coded() ? given : lowering.stored_as(ElementType::Float32, given));
    }
    for (const Node& node : graph.nodes()) {
      Stop::check();
      const Value* output = node.output();
      if (output->facts.constant || lowering.has(output) || finishes_integer_layer(node)) continue;
      with_context([&] { return node.describe(); },
                   [&] {
                     // Now that the sizes are known, it may have another answer.
                     if (const char* objection = objection_to(node))
                       fail(ErrorCode::Unsupported, "{}", objection);
                     rule_for(node)->lower(node, lowering);
                   });
    }
    for (const Value* output : graph.outputs())
      plan->add_output(lowering.stored_as(output->facts.type, lowering.get(output)));
    plan->finish();
    return plan;
  }

  bool keeps(const Node& node) const override { return node.is("DequantizeLinear"); }

 private:
  std::string judge(const Node& node) const override {
    const char* objection = objection_to(node);
    return objection ? objection : "";
  }

  Api api_;
};

}  // namespace
}  // namespace kerf::xnnpack

namespace kerf {

std::unique_ptr<Provider> open_xnnpack(ProviderSettings& settings) {
  return std::make_unique<xnnpack::Xnnpack>(settings);
}

}  // namespace kerf

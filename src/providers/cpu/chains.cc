#include "providers/cpu/chains.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <unordered_map>

#include "ops/bound_operator.h"
#include "ops/elementwise/formula.h"
#include "passes/match.h"
#include "providers/cpu/lowered.h"

namespace kerf::cpu {
namespace {

using kernels::Formula;

std::optional<Formula> formula_of(const Node& node) {
  if (node.outputs().size() != 1 || !match::is_float32(node.output())) return std::nullopt;
  return ops::formula_of(*BoundOperator(node), Operands(input_facts(node)));
}

bool is_chain(const Node* node) {
  return node && node->lowered && node->lowered->traits().elementwise &&
         node->lowered->traits().strided_output && match::is_float32(node->output());
}

/// Whether broadcasting is known to repeat the value, so that it is cheaper to compute apart.
bool is_repeated(const Value* value, const Value* result) {
  if (!value->facts.dims || !result->facts.dims) return false;
  const Dims& own = *value->facts.dims;
  const Dims& whole = *result->facts.dims;
  for (size_t i = 1; i <= whole.size(); ++i) {
    if ((i > own.size() || own[own.size() - i] == 1) && whole[whole.size() - i] != 1) return true;
  }
  return false;
}

/// The formula of a node together with some of those that feed it.
class Chain {
 public:
  Chain(const Node& last, std::span<Node* const> members) : members_(members) { append(last); }

  bool fits() const {
    return inputs.size() <= Formula::kMostInputs && formula.steps.size() <= Formula::kMostSteps;
  }

  Formula formula;
  std::vector<Value*> inputs;

 private:
  Formula::Term append(const Node& node) {
    Formula part = formula_of(node).value();
    std::vector<Formula::Term> results;
    for (Formula::Step& step : part.steps) {
      for (Formula::Term& term : step.terms)
        term = term.is_step ? results[term.index] : term_of(node.input(term.index));
      results.push_back(Formula::step(formula.steps.size()));
      formula.steps.push_back(std::move(step));
    }
    return results.back();
  }

  Formula::Term term_of(Value* value) {
    if (const auto known = terms_.find(value); known != terms_.end()) return known->second;
    if (std::ranges::count(members_, value->producer()) > 0) {
      const Formula::Term result = append(*value->producer());
      return terms_[value] = result;
    }
    inputs.push_back(value);
    return terms_[value] = Formula::input(inputs.size() - 1);
  }

  std::span<Node* const> members_;
  std::unordered_map<const Value*, Formula::Term> terms_;
};

bool extend_chain(const Node& node, Patch& patch) {
  if (!formula_of(node)) return false;
  std::vector<Node*> members;
  const auto is_inside = [&](const Use& use) {
    return use.node == &node || std::ranges::count(members, use.node) > 0;
  };
  const auto try_to_add = [&](const Value* input) {
    if (!is_chain(input->producer()) || input->is_output() ||
        !std::ranges::all_of(input->uses(), is_inside) || is_repeated(input, node.output())) {
      return false;
    }
    members.push_back(input->producer());
    if (Chain(node, members).fits()) return true;
    members.pop_back();
    return false;
  };
  // Each new member may be the last outside reader of another input.
  Chain chain(node, members);
  while (std::ranges::any_of(chain.inputs, try_to_add)) chain = Chain(node, members);
  if (members.empty() && is_chain(&node)) return false;

  for (Node* member : members) patch.absorb(member);
  return patch.replace_with(patch.add(lowered(members.empty() ? node.op_type : "Elementwise",
                                              ops::formula_operator(std::move(chain.formula))),
                                      chain.inputs));
}

}  // namespace

void fuse_chains(Graph& graph) {
  constexpr std::array kRules = {extend_chain};
  rewrite(graph, kRules);
}

Operation multiply_add(std::string op_type) {
  const Formula::Step step = {Formula::MultiplyAdd(),
                              {Formula::input(0), Formula::input(1), Formula::input(2)}};
  return lowered(std::move(op_type), ops::formula_operator({.steps = {step}}));
}

bool lower_batch_normalization(const Node& node, Patch& patch) {
  if (!node.is("BatchNormalization") || node.outputs().size() > 1 ||
      node.attributes.flag("training_mode") || !match::is_float32(node.input(0))) {
    return false;
  }
  const std::optional<Dims>& dims = node.input(0)->facts.dims;
  if (!dims || dims->size() < 2 || !(*dims)[1].is_number()) return false;
  const int64_t channels = (*dims)[1].number();
  std::vector<Tensor> parameters;
  for (const Value* input : node.inputs().subspan(1)) {
    const WeightPtr& weight = input->facts.constant;
    if (!match::is_float32(input) || !weight || weight->shape() != Shape{channels}) return false;
    parameters.push_back(weight->values());
  }

  Shape shape(dims->size() - 1, 1);
  shape[0] = channels;
  Tensor factors(ElementType::Float32, shape);
  Tensor addends(ElementType::Float32, shape);
  const double epsilon = node.attributes.real("epsilon", 1e-5F);
  for (size_t channel = 0; channel < factors.size(); ++channel) {
    enum Parameter : size_t { Scale, Shift, Mean, Variance };
    const auto at = [&](Parameter which) { return parameters[which].values<float>()[channel]; };
    const double factor = at(Scale) / std::sqrt(at(Variance) + epsilon);
    factors.mutable_values<float>()[channel] = static_cast<float>(factor);
    addends.mutable_values<float>()[channel] = static_cast<float>(at(Shift) - at(Mean) * factor);
  }
  return patch.replace_with(patch.add(
      multiply_add(node.op_type),
      {node.input(0), patch.constant(Weight::of(factors)), patch.constant(Weight::of(addends))}));
}

}  // namespace kerf::cpu

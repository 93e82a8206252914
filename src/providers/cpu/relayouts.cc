#include "providers/cpu/relayouts.h"

#include <array>

#include "ops/bound_operator.h"
#include "ops/linear/fusable.h"
#include "ops/movement/relayout.h"
#include "ops/registry.h"
#include "passes/simplify.h"
#include "providers/cpu/lowered.h"

namespace kerf::cpu {
namespace {

/// Rules look no further back, so that long runs do not take quadratic time.
constexpr size_t kLongestRun = 8;

bool reshapes(const Node* node) {
  return node && (node->is("Reshape") || node->is("Flatten") || node->is("Squeeze") ||
                  node->is("Unsqueeze"));
}

bool permutes(const Node* node) {
  return node && (node->is("Transpose") || node->is("DepthToSpace") || node->is("SpaceToDepth"));
}

Node* source_of(const Node* node) { return node->input(0)->producer(); }

bool is_read_once(const Value* value) { return value->uses().size() == 1 && !value->is_output(); }

/// Matches the last permuting node of a run.
bool fuse_relayout(const Node& node, Patch& patch) {
  if (!permutes(&node)) return false;
  const Node* next = &node;
  for (size_t i = 0; i < kLongestRun && is_read_once(next->output()); ++i) {
    const Use& use = next->output()->uses()[0];
    next = use.node;
    if (use.operand == 0 && permutes(next)) return false;
    if (use.operand != 0 || !reshapes(next)) break;
  }

  std::vector<Node*> before;
  for (Node* last = source_of(&node);
       before.size() < kLongestRun && (reshapes(last) || permutes(last)) &&
       is_read_once(last->output());
       last = source_of(last)) {
    before.push_back(last);
  }
  while (!before.empty() && reshapes(before.back())) before.pop_back();
  if (before.empty()) return false;

  std::vector<Value*> inputs = {before.back()->input(0)};
  std::vector<OperatorPtr> moves;
  const auto append = [&](const Node& move) {
    moves.push_back(Registry::global().find(move)->factory(move));
    inputs.push_back(move.input(1));
  };
  for (auto move = before.rbegin(); move != before.rend(); ++move) {
    append(**move);
    patch.absorb(*move);
  }
  append(node);
  return patch.replace_with(
      patch.add(lowered("Transpose", ops::relayout_operator(std::move(moves))), inputs));
}

}  // namespace

void fuse_relayouts(Graph& graph) {
  constexpr std::array kRules = {remove_no_op, merge_transposes, fuse_relayout};
  rewrite(graph, kRules);
}

bool ends_rearrangement(const Node& node) {
  const Node* last = &node;
  for (size_t i = 0; i < kLongestRun && reshapes(last); ++i) last = source_of(last);
  return permutes(last);
}

bool activate_before_rearranging(const Node& node, Patch& patch) {
  Node* move = node.input(0) ? source_of(&node) : nullptr;
  const Node* layer = move;
  for (size_t i = 0;
       i < kLongestRun && (reshapes(layer) || permutes(layer)) && is_read_once(layer->input(0));
       ++i) {
    layer = source_of(layer);
  }
  if (!layer || layer == move || !dynamic_cast<const ops::FusableLayer*>(layer->lowered.get()) ||
      !BoundOperator(node)->as_activation(Operands(input_facts(node)))) {
    return false;
  }
  const auto add_on = [&](const Node& original, Value* data) {
    std::vector<Value*> inputs(original.inputs().begin(), original.inputs().end());
    inputs[0] = data;
    return patch.add(original, inputs);
  };
  patch.absorb(move);
  return patch.replace_with(add_on(*move, add_on(node, move->input(0))));
}

}  // namespace kerf::cpu

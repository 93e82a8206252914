#include "providers/cpu/relayouts.h"

#include <array>

#include "ops/bound_operator.h"
#include "ops/linear/fusable.h"
#include "ops/movement/relayout.h"
#include "ops/registry.h"
#include "passes/match.h"
#include "passes/simplify.h"
#include "providers/cpu/lowered.h"

namespace kerf::cpu {
namespace {

/// Rules look no further back, so that long runs do not take quadratic time.
constexpr size_t kLongestRun = 8;

using match::only_reader;
using match::reshapes;

bool permutes(const Node* node) {
  return node && match::is_among(*node, "DepthToSpace SpaceToDepth Transpose");
}

Node* source_of(const Node* node) { return node->input(0)->producer(); }

/// Matches the last permuting node of a run.
bool fuse_relayout(const Node& node, Patch& patch) {
  if (!permutes(&node)) return false;
  const Node* next = &node;
  for (size_t i = 0; i < kLongestRun && only_reader(next->output()); ++i) {
    const Use& use = next->output()->uses()[0];
    next = use.node;
    if (use.operand == 0 && permutes(next)) return false;
    if (use.operand != 0 || !reshapes(next)) break;
  }

  std::vector<Node*> before;
  for (Node* last = source_of(&node);
       before.size() < kLongestRun && (reshapes(last) || permutes(last)) &&
       only_reader(last->output());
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
       i < kLongestRun && (reshapes(layer) || permutes(layer)) && only_reader(layer->input(0));
       ++i) {
    layer = source_of(layer);
  }
  if (!layer || layer == move || !dynamic_cast<const ops::FusableLayer*>(layer->lowered.get()) ||
      !BoundOperator(node)->as_activation(Operands(input_facts(node)))) {
    return false;
  }
  Value* activated = patch.add(node, inputs_with(node, move->input(0)));
  patch.absorb(move);
  return patch.replace_with(patch.add(*move, inputs_with(*move, activated)));
}

}  // namespace kerf::cpu

#include "transform/quantize/placement.h"

#include <algorithm>
#include <ranges>

#include "ops/bound_operator.h"
#include "passes/match.h"
#include "transform/quantize/layers.h"

namespace kerf::quantizer {
namespace {

/// Whether its results have only elements of its first input, and so can have that one's grid.
bool only_moves(const Node& node) {
  return node.is("MaxPool") ? node.outputs().size() == 1 : match::picks_elements(node);
}

bool is_clamp(const Node& node) { return match::is_among(node, "Clip Relu"); }

bool is_needless_before(const Node& clamp, const Grid& grid) {
  const auto bounds = BoundOperator(clamp)->as_activation(Operands(input_facts(clamp)));
  return bounds && grid.lies_within(bounds->alpha, bounds->beta);
}

class Placer {
 public:
  Placer(const NodeSet& layers, const NodeSet& kept, const Ranges& ranges)
      : layers_(layers), kept_(kept), ranges_(ranges) {}

  Placement place(const Graph& graph) && {
    for (const Node& node : std::views::reverse(graph.nodes())) note_demands(node);
    for (const Node& node : graph.nodes()) spread_codes(node);
    for (const Node& node : std::views::reverse(graph.nodes())) drop_if_unwanted(node);
    for (const Node& node : graph.nodes()) inherit_grid(node);
    return std::move(result_);
  }

 private:
  bool multiplies(const Node& node) const { return layers_.contains(&node) && is_linear(node); }

  std::optional<Grid> own_grid(const Value* value) const {
    const auto range = value ? ranges_.find(value->name()) : ranges_.end();
    return range == ranges_.end() ? std::nullopt : Grid::over(range->second);
  }

  bool can_round(const Value* value) const { return !exact_.contains(value) && own_grid(value); }

  void round(const Value* value) {
    result_.grids[value] = own_grid(value).value();
    result_.rounded.insert(value);
  }

  void note_demands(const Node& node) {
    if (multiplies(node)) {
      result_.grids[node.input(0)] = own_grid(node.input(0)).value();
      wanted_.insert(node.input(0));
    }
    const bool passes_on = can_run_on_codes(node) && activations_of(node).size() == 1 &&
                           exact_.contains(node.output());
    if (!passes_on && !kept_.contains(&node)) return;
    for (const Value* input : node.inputs()) exact_.insert(input);
  }

  /// Rounds the results of convolutions, and of every node that the codes can reach.
  void spread_codes(const Node& node) {
    const auto is_rounded = [&](const Value* value) { return result_.rounded.contains(value); };
    const auto has_codes = [&](const Value* value) { return result_.grids.contains(value); };
    const auto is_inner = [&](const Value* value) {
      return can_round(value) && !value->is_output();
    };
    if (!multiplies(node) || !node.is("Conv")) {
      if (!can_run_on_codes(node) || kept_.contains(&node) ||
          std::ranges::none_of(activations_of(node), is_rounded) ||
          !std::ranges::all_of(activations_of(node), has_codes) ||
          !std::ranges::all_of(node.outputs(), is_inner)) {
        return;
      }
      result_.followers.insert(&node);
    }
    const Node* clamp = only_moves(node) ? nullptr : match::only_reader(node.output());
    if (clamp && is_clamp(*clamp) && can_round(clamp->output()) && can_round(node.output()) &&
        is_needless_before(*clamp, own_grid(clamp->output()).value())) {
      result_.absorbed.insert(clamp);
      return round(clamp->output());
    }
    for (const Value* output : node.outputs()) {
      if (can_round(output)) round(output);
    }
  }

  /// Leaves a follower in float32 if no layer is reached from it.
  void drop_if_unwanted(const Node& node) {
    if (!result_.followers.contains(&node)) return;
    std::vector<Value*> results(node.outputs().begin(), node.outputs().end());
    results[0] = result_.result_of(node);
    if (std::ranges::any_of(results, [&](const Value* value) { return wanted_.contains(value); })) {
      for (const Value* input : activations_of(node)) wanted_.insert(input);
      if (node.is("Concat")) share_grid(node);
      return;
    }
    result_.followers.erase(&node);
    result_.absorbed.erase(match::only_reader(node.output()));
    for (const Value* value : results) {
      result_.rounded.erase(value);
      result_.grids.erase(value);
    }
  }

  /// What is computed for a Concat alone is rounded once, to the grid of the whole.
  void share_grid(const Node& concat) {
    const Grid grid = result_.grids.at(result_.result_of(concat));
    for (const Value* part : concat.inputs()) {
      if (!match::only_reader(part) || !result_.rounded.contains(part)) continue;
      const Node& producer = *part->producer();
      if (!result_.absorbed.contains(&producer) || is_needless_before(producer, grid))
        result_.grids[part] = grid;
    }
  }

  void inherit_grid(const Node& node) {
    if (!result_.followers.contains(&node) || !only_moves(node)) return;
    for (const Value* output : node.outputs())
      result_.grids[output] = result_.grids.at(node.input(0));
  }

  const NodeSet& layers_;
  const NodeSet& kept_;
  const Ranges& ranges_;
  Placement result_;
  /// The tensors whose codes lead to a layer, and those that a kept node needs as they are.
  std::unordered_set<const Value*> wanted_;
  std::unordered_set<const Value*> exact_;
};

}  // namespace

bool can_run_on_codes(const Node& node) {
  return only_moves(node) || is_clamp(node) ||
         match::is_among(node,
                         "Add AveragePool Concat GlobalAveragePool HardSigmoid HardSwish LeakyRelu "
                         "Mul Sigmoid Tanh");
}

std::span<Value* const> activations_of(const Node& node) {
  return match::is_among(node, "Add Concat Mul") ? node.inputs() : node.inputs().first(1);
}

Placement Placement::of(const Graph& graph, const NodeSet& layers, const NodeSet& kept,
                        const Ranges& ranges) {
  return Placer(layers, kept, ranges).place(graph);
}

Value* Placement::result_of(const Node& layer) const {
  const Node* reader = match::only_reader(layer.output());
  return absorbed.contains(reader) ? reader->output() : layer.output();
}

}  // namespace kerf::quantizer

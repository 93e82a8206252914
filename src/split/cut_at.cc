#include <algorithm>
#include <ranges>
#include <unordered_set>

#include "base/fail.h"
#include "base/text.h"
#include "split/strategies.h"

namespace kerf {
namespace {

/// The node that computes the tensor of this name, or else the one node that has the name.
const Node* find_named(const Graph& graph, const std::string& name) {
  if (const Value* value = graph.find(name)) {
    if (value->producer()) return value->producer();
    fail(ErrorCode::InvalidInput,
         "{} is an input or a weight, so nothing lies before a cut there; name a node's result",
         quote(name));
  }
  const auto has_name = [&](const Node& node) { return !name.empty() && node.name == name; };
  const auto count = std::ranges::count_if(graph.nodes(), has_name);
  if (count == 1) return &*std::ranges::find_if(graph.nodes(), has_name);
  if (count > 1)
    fail(ErrorCode::InvalidInput, "{} nodes are called {}; name the tensor to cut at", count,
         quote(name));

  std::vector<std::string> names;
  for (const Node& node : graph.nodes()) {
    if (!node.name.empty()) names.push_back(node.name);
    for (const Value* output : node.outputs()) {
      if (output) names.push_back(output->name());
    }
  }
  const std::string suggestion = suggest(name, names);
  fail(ErrorCode::InvalidInput, "the model has no tensor or node {}{}", quote(name),
       suggestion.empty() ? "; `kerf info --nodes` lists them" : suggestion);
}

}  // namespace

Cut cut_at(const CutProblem& problem, std::span<const std::string> names) {
  // For each node, the most named nodes on any path to it, itself not counted.
  std::unordered_map<const Node*, size_t> cuts_before;
  for (const Node* node : problem.nodes()) cuts_before[node] = 0;
  std::unordered_set<const Node*> named;
  for (const std::string& name : names) {
    const Node* node = find_named(problem.graph(), name);
    if (!cuts_before.contains(node)) {
      fail(
          ErrorCode::InvalidInput,
          "{} is constant, or no output needs it; name a tensor between the inputs and the outputs",
          quote(name));
    }
    named.insert(node);
  }
  size_t last_stage = 0;
  for (const Node* node : problem.nodes()) {
    size_t& count = cuts_before[node];
    for (const Value* operand : node->operands()) {
      const Node* producer = operand ? operand->producer() : nullptr;
      if (cuts_before.contains(producer))
        count = std::max(count, cuts_before.at(producer) + named.count(producer));
    }
    if (named.contains(node)) last_stage = std::max(last_stage, count + 1);
  }

  // Every other node runs as late as its readers allow.
  Cut cut{.assignment = {}, .stage_count = last_stage + 1};
  bool has_tail = false;
  for (const Node* node : std::views::reverse(problem.nodes())) {
    size_t stage = named.contains(node) ? cuts_before.at(node) : last_stage;
    for (const Value* output : node->outputs()) {
      if (!output) continue;
      for (const Use& use : output->uses()) {
        if (cut.assignment.contains(use.node)) stage = std::min(stage, cut.assignment.at(use.node));
      }
    }
    cut.assignment.emplace(node, stage);
    has_tail = has_tail || stage == last_stage;
  }
  if (!has_tail) {
    fail(ErrorCode::InvalidInput, "nothing follows the last cut among {}; name an earlier tensor",
         quote_list(names));
  }
  return cut;
}

}  // namespace kerf

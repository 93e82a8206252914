#include <algorithm>
#include <ranges>
#include <unordered_set>

#include "base/fail.h"
#include "base/text.h"
#include "split/names.h"
#include "split/strategies.h"

namespace kerf::splitting {
namespace {

const Node* find_named(const CutProblem& problem, const std::string& name) {
  const Node* node = find_tensors(problem.graph(), name).front()->producer();
  if (!node) {
    fail(ErrorCode::InvalidInput,
         "{} is an input or a weight, so nothing lies before a cut there; name a node's result",
         quote(name));
  }
  if (!problem.index_of(node)) {
    fail(ErrorCode::InvalidInput,
         "{} is constant, or no output needs it; name a tensor between the inputs and the outputs",
         quote(name));
  }
  return node;
}

/// A pattern may well fit the model's last nodes too, after which there is nothing to cut.
std::vector<const Node*> find_by_pattern(const CutProblem& problem, const std::string& pattern) {
  const auto is_last = [&](const Node* node) {
    return std::ranges::none_of(node->outputs(), [&](const Value* output) {
      return output && problem.last_reader(*output);
    });
  };
  std::vector<const Node*> nodes = pattern_ends(problem.nodes(), pattern);
  if (!std::ranges::all_of(nodes, is_last)) std::erase_if(nodes, is_last);
  return nodes;
}

}  // namespace

Cut cut_at(const CutProblem& problem, std::span<const std::string> names) {
  std::unordered_set<const Node*> named;
  for (const std::string& name : names) {
    if (is_pattern(problem.graph(), name)) {
      for (const Node* node : find_by_pattern(problem, name)) named.insert(node);
    } else {
      named.insert(find_named(problem, name));
    }
  }
  // For each node, the most named nodes on any path to it, itself not counted.
  std::unordered_map<const Node*, size_t> cuts_before;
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

}  // namespace kerf::splitting

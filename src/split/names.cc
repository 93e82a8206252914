#include "split/names.h"

#include <algorithm>
#include <unordered_set>

#include "base/fail.h"
#include "base/glob.h"
#include "base/text.h"
#include "graph/model.h"

namespace kerf::splitting {
namespace {

std::vector<const Node*> nodes_called(const Graph& graph, const std::string& name) {
  std::vector<const Node*> nodes;
  for (const Node& node : graph.nodes()) {
    if (!name.empty() && node.name == name) nodes.push_back(&node);
  }
  return nodes;
}

/// Searches the subgraphs and the function of a node, at any depth, each function once.
bool has_inside(const Node& node, const std::string& name,
                std::unordered_set<const Function*>& searched) {
  std::vector<const Graph*> graphs = subgraphs_of(node);
  if (node.function && searched.insert(node.function.get()).second)
    graphs.push_back(node.function->body.get());
  return std::ranges::any_of(graphs, [&](const Graph* graph) {
    return graph->find(name) || std::ranges::any_of(graph->nodes(), [&](const Node& inner) {
             return inner.name == name || has_inside(inner, name, searched);
           });
  });
}

[[noreturn]] void fail_on_absence(const Graph& graph, const std::string& name) {
  std::unordered_set<const Function*> searched;
  std::vector<std::string> names;
  for (const Node& node : graph.nodes()) {
    std::vector<std::string> results;
    for (const Value* output : node.outputs()) {
      if (output) results.push_back(output->name());
    }
    if (!name.empty() && has_inside(node, name, searched)) {
      fail(ErrorCode::InvalidInput,
           "{} lies inside {} {}, which stays whole; name a tensor before that node, or its result "
           "{}",
           quote(name), node.function ? "the function of" : "a subgraph of", node.describe(),
           quote_list(results));
    }
    if (!node.name.empty()) names.push_back(node.name);
    names.insert(names.end(), results.begin(), results.end());
  }
  const std::string suggestion = suggest(name, names);
  fail(ErrorCode::InvalidInput, "the model has no tensor or node {}{}", quote(name),
       suggestion.empty() ? "; `kerf info --nodes` lists them" : suggestion);
}

bool fits(const Node& node, const std::string& pattern) {
  return (!node.name.empty() && matches_glob(pattern, node.name)) ||
         std::ranges::any_of(node.outputs(), [&](const Value* output) {
           return output && matches_glob(pattern, output->name());
         });
}

}  // namespace

std::vector<Value*> find_tensors(const Graph& graph, const std::string& name) {
  if (Value* value = graph.find(name)) return {value};
  const std::vector<const Node*> nodes = nodes_called(graph, name);
  if (nodes.empty()) fail_on_absence(graph, name);
  if (nodes.size() > 1) {
    fail(ErrorCode::InvalidInput, "{} nodes are called {}; name the tensor that you mean",
         nodes.size(), quote(name));
  }
  std::vector<Value*> results;
  std::ranges::copy_if(nodes[0]->outputs(), std::back_inserter(results), std::identity());
  if (results.empty())
    fail(ErrorCode::InvalidInput, "{} has no result; name another", nodes[0]->describe());
  return results;
}

bool is_pattern(const Graph& graph, const std::string& text) {
  return is_glob(text) && !graph.find(text) && nodes_called(graph, text).empty();
}

std::vector<const Node*> pattern_ends(std::span<const Node* const> candidates,
                                      const std::string& pattern) {
  std::vector<const Node*> matches;
  std::unordered_set<const Node*> continued;
  for (const Node* node : candidates) {
    if (!fits(*node, pattern)) continue;
    matches.push_back(node);
    for (const Value* operand : node->operands()) {
      if (operand) continued.insert(operand->producer());
    }
  }
  if (matches.empty()) {
    fail(ErrorCode::InvalidInput,
         "no tensor or node between the inputs and the outputs fits the pattern {}; `kerf info "
         "--nodes` lists them",
         quote(pattern));
  }
  std::erase_if(matches, [&](const Node* node) { return continued.contains(node); });
  return matches;
}

}  // namespace kerf::splitting

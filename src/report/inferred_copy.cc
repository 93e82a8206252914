#include "report/inferred_copy.h"

#include "kerf/error.h"
#include "passes/infer.h"
#include "passes/subgraphs.h"

namespace kerf {
namespace {

void infer_leniently(const Graph& graph) {
  for (const Node& node : graph.nodes()) {
    try {
      infer_node(node, Hints::Used);
    } catch (const Error&) {
      for (Value* output : node.outputs()) {
        if (output) output->facts = {};
      }
    }
  }
}

}  // namespace

Graph inferred_copy(const Graph& graph) {
  Graph copy = seeded_copy(graph);
  infer_leniently(copy);
  return copy;
}

Graph inferred_subgraph(const Node& node, std::string_view attribute) {
  const auto source = node.attributes.required<GraphPtr>(attribute);
  Graph copy = seeded_copy(*source);
  const std::vector<Facts> given = facts_of_subgraph_inputs(node, attribute);
  size_t next = 0;
  for (const Value* input : source->inputs()) {
    if (!input->initializer && next < given.size()) copy.find(input->name())->facts = given[next++];
  }
  next = captures_of(node, attribute).first;
  for (const Value* capture : source->captures())
    copy.find(capture->name())->facts = node.operands()[next++]->facts;
  infer_leniently(copy);
  return copy;
}

}  // namespace kerf

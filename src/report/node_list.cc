#include "report/node_list.h"

#include "passes/cost.h"
#include "report/attribute_text.h"
#include "report/inferred_copy.h"
#include "report/summary.h"

namespace kerf {
namespace {

std::vector<TensorInfo> infos_of(std::span<Value* const> values) {
  std::vector<TensorInfo> infos;
  for (const Value* value : values) {
    if (value) infos.push_back(value->facts.to_info(value->name()));
  }
  return infos;
}

double constant_bytes(const Node& node) {
  double bytes = 0;
  for (const Value* input : node.inputs()) {
    if (input && input->facts.constant)
      bytes += static_cast<double>(input->facts.constant->byte_size());
  }
  return bytes;
}

std::optional<double> result_bytes(const Node& node) {
  double total = 0;
  for (const Value* output : node.outputs()) {
    if (!output) continue;
    const std::optional<double> bytes = tensor_bytes(output->facts);
    if (!bytes) return std::nullopt;
    total += *bytes;
  }
  return total;
}

}  // namespace

std::vector<NodeSummary> list_nodes(const Graph& shown, const Graph& sized, size_t stage) {
  std::vector<NodeSummary> nodes;
  auto twins = sized.nodes().begin();
  for (const Node& node : shown.nodes()) {
    const Node& twin = *twins++;
    NodeSummary entry = {.node = info_of(node),
                         .results = infos_of(node.outputs()),
                         .flops = node_flops(twin),
                         .operands = infos_of(node.inputs()),
                         .weight_bytes = constant_bytes(node),
                         .result_bytes = result_bytes(twin),
                         .stage = stage};
    for (const Attribute& attribute : node.attributes) {
      if (!std::holds_alternative<GraphPtr>(attribute.value)) {
        entry.attributes.push_back(summarize(attribute));
      } else if (node.attributes.lookup(attribute.name) == &attribute) {
        entry.subgraphs.push_back(
            {attribute.name, list_nodes(inferred_subgraph(node, attribute.name),
                                        inferred_subgraph(twin, attribute.name), stage)});
      }
    }
    nodes.push_back(std::move(entry));
  }
  return nodes;
}

}  // namespace kerf

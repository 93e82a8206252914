#include "report/partition_summary.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "base/text.h"
#include "passes/cost.h"
#include "passes/infer.h"
#include "report/text_parts.h"
#include "runtime/engine.h"
#include "runtime/lowering.h"
#include "runtime/partition.h"

namespace kerf {
namespace {

double known_bytes(std::span<Value* const> values) {
  double bytes = 0;
  for (const Value* value : values) bytes += tensor_bytes(value->facts).value_or(0);
  return bytes;
}

PieceSummary summarize_part(const Partition::Part& part, size_t stage, bool copies) {
  PieceSummary summary{.provider = std::string(part.owner->name()), .stage = stage};
  std::set<std::string> listed;
  for (const Node* node : part.piece.nodes) {
    summary.flops += node_flops(*node);
    for (const std::string& label : node->original_labels()) {
      if (listed.insert(label).second) summary.nodes.push_back(label);
    }
  }
  if (copies) {
    summary.bytes_in = known_bytes(std::span(part.piece.inputs).subspan(part.size_inputs));
    summary.bytes_out = known_bytes(part.piece.outputs);
  }
  return summary;
}

std::string name_some(const std::vector<std::string>& nodes, bool lists_all) {
  if (lists_all || nodes.size() == 1) return join(nodes, ", ");
  return fmt::format("{} and {} more", nodes.front(), nodes.size() - 1);
}

/// A row for each provider, operator and reason.
std::string refusals_text(const std::vector<Refusal>& refusals, bool lists_nodes) {
  std::map<std::tuple<std::string, std::string, std::string>, std::vector<std::string>> groups;
  for (const Refusal& refusal : refusals)
    groups[{refusal.provider, refusal.op_type, refusal.reason}].push_back(refusal.node);
  Table table("lll");
  table.add({"Declined by", "Operator", "Because"});
  for (const auto& [key, nodes] : groups) {
    table.add({std::get<0>(key), std::get<1>(key), std::get<2>(key)});
    table.add_note(name_some(nodes, lists_nodes));
  }
  return table.to_string();
}

}  // namespace

PartitionSummary summarize_partition(const PipelineDefinition& pipeline,
                                     const EngineOptions& options,
                                     const std::map<std::string, Shape>& shapes) {
  PartitionSummary summary;
  for (const ProviderPtr& provider : options.providers)
    summary.providers.emplace_back(provider->name());
  const std::vector<Graph> sized = pipeline.infer_stages(shapes);
  for (size_t i = 0; i < sized.size(); ++i) {
    const ModelDefinition& stage = *pipeline.stages[i];
    Graph graph = graph_to_run(stage, stage.required_inputs(), stage.graph.outputs());
    prepare_for_providers(graph, options);
    Partition result = partition(graph, options.providers);
    // A session partitions once, for every shape. Only the figures depend on those.
    for (Value* input : graph.inputs()) {
      const Facts& facts = sized[i].find(input->name())->facts;
      if (facts.shape()) input->facts = facts;
    }
    infer(graph, Hints::Ignored);
    for (const Partition::Part& part : result.parts) {
      if (part.piece.nodes.empty()) continue;
      summary.pieces.push_back(summarize_part(part, sized.size() > 1 ? i + 1 : 0,
                                              part.owner != options.providers.back().get()));
    }
    std::ranges::move(result.refusals, std::back_inserter(summary.refusals));
  }
  return summary;
}

std::string partition_text(const PartitionSummary& partition, bool lists_nodes) {
  double total = 0;
  for (const PieceSummary& piece : partition.pieces) total += piece.flops;
  const auto copied = [](double bytes) { return bytes > 0 ? format_bytes(bytes) : ""; };
  Table table("rlrrrr");
  table.add({"Piece", "Provider", "Nodes", "Compute", "Copied in", "Copied out"});
  size_t number = 0;
  for (const PieceSummary& piece : partition.pieces) {
    const std::string stage = piece.stage > 0 ? fmt::format(" of stage {}", piece.stage) : "";
    table.add({std::to_string(++number) + stage, piece.provider, std::to_string(piece.nodes.size()),
               format_share(piece.flops, total), copied(piece.bytes_in), copied(piece.bytes_out)});
    table.add_note(name_some(piece.nodes, lists_nodes));
  }
  if (partition.refusals.empty()) return table.to_string();
  return table.to_string() + "\n" + refusals_text(partition.refusals, lists_nodes);
}

}  // namespace kerf

#include "transform/optimize/optimizer.h"

#include <algorithm>
#include <array>

#include "format/onnx_writer.h"
#include "ops/bound_operator.h"
#include "ops/schema.h"
#include "passes/infer.h"
#include "passes/model_pass.h"
#include "passes/repeats.h"
#include "passes/simplify.h"
#include "transform/optimize/rules.h"
#include "transform/optimize/sweeps.h"
#include "transform/verify.h"

namespace kerf {
namespace {

/// Models settle in two or three rounds. The bound keeps a contrived one from taking quadratic
/// time.
constexpr int kMostRounds = 12;
/// Before it, broadcasting and Dropout have other rules.
constexpr int64_t kOldestOpset = 7;

template <size_t kAllowance>
bool fold(const Node& node, Patch& patch) {
  return rules::fold_within(kAllowance, node, patch);
}

/// How far one folded node may grow the file. Savings elsewhere mostly pay for the first; the last
/// is about what the node itself takes.
constexpr std::array<Rule, 2> kFoldings = {fold<4096>, fold<32>};

bool infer_for_rules(const Node& node) {
  if (!try_infer_node(node)) return false;
  // Weights stay quantized, so no rule may see through to their values.
  if (node.op_type == "DequantizeLinear" && node.output()) node.output()->facts.constant = nullptr;
  return !node.domain.empty() || node.opset >= kOldestOpset;
}

void optimize_graph(Graph& graph, Rule folding) {
  const std::array rules = {resolve_cast_like,
                            remove_no_op,
                            rules::remove_neutral,
                            folding,
                            rules::remove_repeated_function,
                            rules::fix_reshape_target,
                            merge_transposes,
                            rules::merge_views,
                            rules::merge_gather_and_unsqueeze,
                            rules::merge_slices,
                            rules::merge_casts,
                            rules::cancel_split,
                            rules::merge_concats,
                            fold_padding,
                            rules::fold_channel_map,
                            rules::merge_constant_arithmetic,
                            rules::fold_input_scale,
                            rules::merge_layers,
                            rules::form_gemm,
                            rules::fold_transposes_into_gemm};
  const size_t given_values = graph.values().size();
  for (int round = 0; round < kMostRounds; ++round) {
    const size_t count = graph.nodes().size();
    const bool has_subgraphs = std::ranges::any_of(
        graph.nodes(), [](const Node& node) { return !subgraphs_of(node).empty(); });
    sweeps::remove_dead(graph);
    if (has_subgraphs) sweeps::inline_constant_branches(graph);
    rewrite(graph, rules, infer_for_rules);
    sweeps::merge_equal_shapes(graph);
    remove_repeats(graph);
    sweeps::remove_dead(graph);
    if (graph.nodes().size() == count && !(has_subgraphs && round == 0)) break;
  }
  // Last, since nothing is folded into a weight that is shared.
  sweeps::merge_equal_weights(graph);
  remove_repeats(graph);
  sweeps::remove_dead(graph);
  sweeps::remove_output_identities(graph);
  sweeps::shorten_new_names(graph, given_values);
  sweeps::remove_stale_declarations(graph);
}

size_t count_nodes(const ModelDefinition& model) {
  size_t count = 0;
  for_each_node(model, [&](const Node& /*node*/) { ++count; });
  return count;
}

ModelDefinition optimized(const ModelDefinition& model, Rule folding) {
  const auto pass = [&](Graph& graph, const GraphPlace& /*place*/) {
    optimize_graph(graph, folding);
  };
  ModelDefinition result = apply_to_graphs(model, pass);
  // What a graph gains may help those in and around it: a capture is constant now, or is not read.
  size_t count = count_nodes(model);
  for (int round = 1; round < kMostRounds; ++round) {
    const size_t previous = std::exchange(count, count_nodes(result));
    if (count == previous || count == result.graph.nodes().size()) break;
    result = apply_to_graphs(result, pass);
  }
  remove_uncalled_functions(result);
  return result;
}

/// Rules may rely on the inputs that a node's schema demands.
void check_arities(const ModelDefinition& model) {
  for_each_node(model, [](const Node& node) {
    if (node.domain.empty()) Schema::require_known_opset(node.opset);
    if (const Schema* schema = node.function ? nullptr : Schema::find(node))
      with_context([&] { return node.describe(); }, [&] { schema->check(node); });
  });
}

size_t file_bytes(const ModelDefinition& model) {
  const EncodedModel encoded = encode_onnx(model, data_file_name(model.header.source));
  return encoded.model.size() + encoded.data.size();
}

std::vector<OperatorChange> count_operators(const ModelDefinition& before,
                                            const ModelDefinition& after) {
  std::map<std::string, OperatorChange> counts;
  const auto entry = [&](const Node& node) -> OperatorChange& {
    const std::string name = node.domain.empty() ? node.op_type : node.domain + "." + node.op_type;
    return counts.try_emplace(name, OperatorChange{.name = name}).first->second;
  };
  for_each_node(before, [&](const Node& node) { ++entry(node).before; });
  for_each_node(after, [&](const Node& node) { ++entry(node).after; });
  std::vector<OperatorChange> operators;
  for (const auto& [name, change] : counts) operators.push_back(change);
  std::ranges::stable_sort(operators, std::greater(), &OperatorChange::before);
  return operators;
}

}  // namespace

ModelPtr optimize_model(const ModelPtr& model, const OptimizeOptions& options,
                        OptimizeReport& report) {
  check_arities(*model);
  ModelPtr result = model;
  report.bytes_before = report.bytes_after = file_bytes(*model);
  for (const Rule folding : kFoldings) {
    ModelDefinition candidate = optimized(*model, folding);
    const size_t bytes = file_bytes(candidate);
    if (bytes > report.bytes_before) continue;
    report.bytes_after = bytes;
    result = std::make_shared<ModelDefinition>(std::move(candidate));
    break;
  }
  report.nodes_before = count_nodes(*model);
  report.nodes_after = count_nodes(*result);
  report.operators = count_operators(*model, *result);
  report.verification =
      verify_change(model, result, options.verify, {.result = "the optimized model"});
  return result;
}

}  // namespace kerf

#include "split/stage_builder.h"

#include <algorithm>
#include <set>

#include "base/fail.h"
#include "graph/edit.h"
#include "passes/infer.h"
#include "passes/model_pass.h"
#include "passes/recipes.h"
#include "split/given_shapes.h"
#include "split/strategies.h"
#include "tensor/types.h"

namespace kerf::splitting {
namespace {

/// Gives a stage's value the declaration that it needs there.
void declare(Value& value, const Value& original) {
  if (original.is_input()) return;
  const bool is_boundary = value.is_input() || value.is_output();
  const bool is_stale = value.declaration && contradicts(value.declaration->info, value.facts);
  if (!is_boundary) {
    if (is_stale) value.declaration.reset();
    return;
  }
  if (original.is_output() && !is_stale && !value.is_input()) return;
  if (!can_cross(value)) {
    fail(ErrorCode::Unsupported,
         "the tensor {} would cross a cut, but its type and rank are unknown; cut elsewhere, or "
         "give them, as with --output-shape NAME=float32:1x64x8x8",
         quote(value.name()));
  }
  if (has_elements(value.facts.type) || !value.declaration)
    value.declaration = Declaration{.info = value.facts.to_info(value.name())};
}

/// Gives the outputs of a node of constants their elements, if Kerf can compute them.
void compute_constants(const Node& node) {
  if (!try_infer_node(node)) return;
  const std::vector<WeightPtr> results = recipes::constant_results(node);
  for (size_t i = 0; i < results.size(); ++i) {
    if (results[i]) node.output(i)->facts = Facts::of(results[i]);
  }
}

}  // namespace

ModelDefinition build_stage(const ModelDefinition& model, const Piece& piece,
                            const std::string& suffix) {
  ModelDefinition stage{model.header, extract(piece.nodes, piece.inputs, piece.outputs)};
  Graph& graph = stage.graph;
  graph.name = model.graph.name + suffix;
  graph.other_fields = model.graph.other_fields;
  for (const Value& entry : graph.values()) {
    Value& value = *graph.find(entry.name());
    if (const Value* original = model.graph.find(value.name())) {
      declare(value, *original);
      // It stays overridable, and IR version 3 demands it.
      if (value.initializer && original->is_input()) graph.add_input(&value);
    }
    value.facts = {};
  }
  name_nodes_apart(graph);
  keep_what_is_used(stage);
  return stage;
}

void name_nodes_apart(Graph& graph) {
  // For each name, the last number that was tried with it.
  std::unordered_map<std::string, size_t> numbers;
  for (const Node& node : graph) numbers.emplace(node.name, 0);
  for (Node& node : graph) {
    size_t& number = numbers.at(node.name);
    if (node.name.empty() || number++ == 0) continue;
    while (!numbers.emplace(fmt::format("{}_{}", node.name, number), 1).second) ++number;
    node.name = fmt::format("{}_{}", node.name, number);
  }
}

void keep_what_is_used(ModelDefinition& stage) {
  remove_uncalled_functions(stage);
  std::set<std::string> domains = {""};
  for_each_node(stage, [&](const Node& node) { domains.insert(node.domain); });
  const auto is_unused = [&](const OpsetImport& opset) {
    return !domains.contains(canonical_domain(opset.domain));
  };
  // A model must import something.
  if (!std::ranges::all_of(stage.header.opsets, is_unused))
    std::erase_if(stage.header.opsets, is_unused);
}

void store_unsupported_constants(ModelDefinition& stage, std::span<const std::string> operators) {
  Graph& graph = stage.graph;
  seed_facts(graph);
  const auto is_constant = [](const Value* value) { return !value || value->facts.constant; };
  std::vector<Value*> freed;
  for (auto position = graph.begin(); position != graph.end();) {
    Node& node = *position++;
    if (std::ranges::all_of(node.operands(), is_constant)) compute_constants(node);
    if (is_supported(node, operators)) continue;
    if (!std::ranges::all_of(node.outputs(), is_constant)) {
      fail(ErrorCode::Unsupported,
           "the accelerator needs the constant result of {}, which Kerf cannot compute; add its "
           "operator to the list",
           node.describe());
    }
    for (Value* output : node.outputs()) {
      if (!output) continue;
      output->initializer = output->facts.constant;
      freed.push_back(output);
    }
    freed.insert(freed.end(), node.operands().begin(), node.operands().end());
    graph.erase(node);
    // Older versions would want the new weights listed as inputs.
    stage.header.ir_version = std::max<int64_t>(stage.header.ir_version, 4);
  }
  remove_if_unneeded(graph, std::move(freed));
  graph = copy_of(graph);
}

}  // namespace kerf::splitting

#include "split/extraction.h"

#include <algorithm>
#include <unordered_set>

#include "base/fail.h"
#include "base/text.h"
#include "split/cut_problem.h"
#include "split/given_shapes.h"
#include "split/names.h"
#include "split/stage_builder.h"
#include "transform/verify.h"

namespace kerf {
namespace {

using ValueSet = std::unordered_set<const Value*>;

/// The tensors that the names stand for, each once. Of a node's results, those that are needed.
std::vector<Value*> resolve(const Graph& graph, std::span<const std::string> names) {
  std::vector<Value*> found;
  ValueSet seen = {nullptr};
  const auto add = [&](std::span<Value* const> values) {
    const auto is_needed = [](const Value* value) { return value && value->is_needed(); };
    const bool takes_all = std::ranges::none_of(values, is_needed);
    for (Value* value : values) {
      if ((takes_all || is_needed(value)) && seen.insert(value).second) found.push_back(value);
    }
  };
  for (const std::string& name : names) {
    if (!splitting::is_pattern(graph, name)) {
      add(splitting::find_tensors(graph, name));
      continue;
    }
    for (const Node* node :
         splitting::pattern_ends(splitting::varying_nodes(graph, graph.outputs()), name))
      add(node->outputs());
  }
  return found;
}

/// The sources, and the results of those of `nodes` that depend on one.
ValueSet reached_from(std::span<Value* const> sources, std::span<const Node* const> nodes) {
  ValueSet reached(sources.begin(), sources.end());
  for (const Node* node : nodes) {
    const auto is_reached = [&](const Value* value) { return value && reached.contains(value); };
    if (std::ranges::any_of(node->operands(), is_reached))
      reached.insert(node->outputs().begin(), node->outputs().end());
  }
  return reached;
}

std::vector<Value*> outputs_after(const Graph& graph, std::span<Value* const> inputs) {
  ValueSet reached = reached_from(inputs, nodes_between(graph, inputs, graph.outputs()));
  for (const Value* input : inputs) reached.erase(input);
  std::vector<Value*> outputs = graph.outputs();
  std::erase_if(outputs, [&](const Value* output) { return !reached.contains(output); });
  if (outputs.empty()) {
    fail(ErrorCode::InvalidInput, "no output follows {}; start from an earlier tensor",
         quote_list(names_of(inputs)));
  }
  return outputs;
}

/// The model's inputs that the piece reads, and does not have.
std::vector<Value*> lacking_inputs(const Graph& graph, const Piece& piece) {
  ValueSet read(piece.outputs.begin(), piece.outputs.end());
  for (const Node* node : piece.nodes)
    read.insert(node->operands().begin(), node->operands().end());
  for (const Value* input : piece.inputs) read.erase(input);
  std::vector<Value*> inputs = graph.inputs();
  std::erase_if(inputs,
                [&](const Value* input) { return input->initializer || !read.contains(input); });
  return inputs;
}

/// Names the tensors that join the piece from the side, as a skip connection does.
[[noreturn]] void fail_on_lack(const Piece& piece, std::span<Value* const> lacking) {
  const ValueSet from_given = reached_from(piece.inputs, piece.nodes);
  ValueSet from_lacking = reached_from(lacking, piece.nodes);
  std::vector<std::string> missing;
  for (const Node* node : piece.nodes) {
    const auto is_inside = [&](const Value* value) { return value && from_given.contains(value); };
    if (std::ranges::none_of(node->operands(), is_inside)) continue;
    for (const Value* operand : node->operands()) {
      if (operand && !is_inside(operand) && from_lacking.erase(operand) > 0)
        missing.push_back(operand->name());
    }
  }
  const std::vector<std::string> sources = names_of(lacking);
  const bool is_enough = std::ranges::all_of(piece.outputs, [&](const Value* output) {
    return from_given.contains(output) || !from_lacking.contains(output);
  });
  if (!is_enough || std::ranges::is_permutation(missing, sources)) {
    fail(ErrorCode::InvalidInput, "computing {} from {} also takes {}; add that to --from",
         quote_list(names_of(piece.outputs)), quote_list(names_of(piece.inputs)),
         quote_list(sources));
  }
  fail(ErrorCode::InvalidInput,
       "computing {} from {} also takes {}; add that to --from, or else its source {}",
       quote_list(names_of(piece.outputs)), quote_list(names_of(piece.inputs)), quote_list(missing),
       quote_list(sources));
}

Piece choose_piece(const Graph& graph, const ExtractOptions& options) {
  if (options.from.empty() && options.to.empty())
    fail(ErrorCode::InvalidArgument, "say what to extract, with --from, --to or both");
  Piece piece{.nodes = {}, .inputs = resolve(graph, options.from), .outputs = {}};
  piece.outputs =
      options.to.empty() ? outputs_after(graph, piece.inputs) : resolve(graph, options.to);
  piece.nodes = nodes_between(graph, piece.inputs, piece.outputs);
  if (piece.nodes.empty()) {
    fail(ErrorCode::InvalidInput, "no node lies before {}; end at a later tensor",
         quote_list(names_of(piece.outputs)));
  }
  const std::vector<Value*> lacking = lacking_inputs(graph, piece);
  if (options.from.empty()) {
    piece.inputs = lacking;
  } else if (!lacking.empty()) {
    fail_on_lack(piece, lacking);
  }
  return piece;
}

/// The part, behind a stage that takes the whole model's inputs and gives those of the part.
PipelinePtr in_context(const ModelDefinition& model, const ModelPtr& part) {
  std::vector<Value*> crossing;
  for (const Value* input : part->required_inputs())
    crossing.push_back(model.graph.find(input->name()));
  const std::vector<Value*> inputs = model.required_inputs();
  const auto head = std::make_shared<ModelDefinition>(ModelDefinition{
      model.header, extract(nodes_between(model.graph, inputs, crossing), inputs, crossing)});
  return std::make_shared<PipelineDefinition>(
      PipelineDefinition{names_of(inputs), names_of(part->graph.outputs()), {head, part}});
}

}  // namespace

ModelPtr extract_model(const ModelPtr& model, const ExtractOptions& options,
                       Verification& verification) {
  const Graph graph = splitting::infer_with_given_shapes(*model, options.output_shapes);
  const auto part = std::make_shared<const ModelDefinition>(
      splitting::build_stage(*model, choose_piece(graph, options), ""));
  const PipelinePtr extracted = in_context(*model, part);
  const auto whole = std::make_shared<PipelineDefinition>(
      PipelineDefinition{extracted->inputs, extracted->outputs, {model}});
  verification = verify_change(whole, extracted, options.verify,
                               {.result = "the extracted model",
                                .optimization = OptimizationLevel::All,
                                .original = "the whole model",
                                .tries_several_sizes = true});
  return part;
}

}  // namespace kerf

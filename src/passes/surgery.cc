#include "passes/surgery.h"

#include <algorithm>

#include "base/fail.h"
#include "graph/edit.h"
#include "graph/extract.h"
#include "graph/instantiate.h"
#include "ops/bound_operator.h"
#include "ops/schema.h"
#include "ops/versions.h"
#include "passes/infer.h"
#include "passes/subgraphs.h"

namespace kerf::surgery {
namespace {

/// Functions that each call the next twice would otherwise fill the memory.
constexpr size_t kMostNames = 4'000'000;

using Twins = std::unordered_map<const Value*, Value*>;

std::vector<Value*> twins_of(std::span<Value* const> values, const Twins& twins) {
  std::vector<Value*> result;
  for (const Value* value : values) result.push_back(value ? twins.at(value) : nullptr);
  return result;
}

/// With `names`, every tensor gets a new name, at any depth.
Graph copy_graph(const Graph& source, FunctionRef<bool(const Value&)> is_weight, Names* names) {
  std::vector<Value*> inputs = source.inputs();
  std::erase_if(inputs, [&](const Value* input) { return is_weight(*input); });
  std::vector<Value*> undeclared;
  Graph graph = copy_of(source, inputs, source.outputs(), [&](const Value& value, Graph& copy) {
    Value* twin = copy.value(names ? names->fresh(value.name()) : value.name());
    if (value.is_input() && !is_weight(value)) {
      twin->facts = Facts::of(declared_info(value));
    } else if (value.initializer) {
      twin->facts = Facts::of(value.initializer);
      if (value.is_input() && !value.is_output()) undeclared.push_back(twin);
    }
    return twin;
  });
  for (Value* weight : undeclared) weight->declaration.reset();
  if (!names) return graph;
  for (Node& node : graph) {
    map_subgraphs(node, [&](const Graph& inner, const std::string& /*attribute*/) {
      return copy_graph(inner, is_weight, names);
    });
  }
  return graph;
}

constexpr auto kNoWeights = [](const Value& /*input*/) { return false; };

/// Sizes change between iterations, and bodies often declare no types.
void seed_body_inputs(const Node& node, const Graph& body) {
  const bool matches_by_position = node.is("Loop") || (node.is("Scan") && node.opset >= 9);
  for (size_t i = 0; i < body.inputs().size(); ++i) {
    Facts& facts = body.inputs()[i]->facts;
    if (facts.dims) facts.dims = unknown_dims(facts.dims->size());
    if (facts.type == ElementType::Undefined && matches_by_position && node.input(i))
      facts.type = node.input(i)->facts.type;
  }
}

/// What the schema and the declarations tell, where Kerf has no shape rule or it objects.
void infer_types_only(const Node& node) {
  std::vector<Facts> outputs(node.outputs().size());
  try {
    if (const Schema* schema = Schema::find(node)) {
      schema->check(node);
      schema->infer_types(input_facts(node), outputs);
    }
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the types stay unknown.
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    Value* output = node.output(i);
    if (!output || output->facts.type != ElementType::Undefined) continue;
    output->facts.type = outputs[i].type != ElementType::Undefined
                             ? outputs[i].type
                             : Facts::of(declared_info(*output)).type;
  }
}

void inline_and_infer(Graph& graph, Names& names) {
  for (auto position = graph.begin(); position != graph.end();) {
    Node& node = *position;
    if (node.function) {
      position = splice(graph, node, instantiate(*node.function, node), names);
      continue;
    }
    edit_subgraphs(node, [&](Graph& subgraph) { inline_and_infer(subgraph, names); });
    infer_missing(node);
    ++position;
  }
}

}  // namespace

Names::Names(const ModelDefinition& model) {
  collect(model.graph);
  for (const auto& function : model.header.functions) collect(*function->body);
}

void Names::collect(const Graph& graph) {
  for (const Value& value : graph.values()) taken_.insert(value.name());
  for (const Node& node : graph.nodes()) {
    taken_.insert(node.name);
    for (const Graph* subgraph : subgraphs_of(node)) collect(*subgraph);
  }
}

std::string Names::fresh(const std::string& stem) {
  if (taken_.size() > kMostNames)
    fail(ErrorCode::OutOfMemory, "the model expands to over {} tensors and nodes", kMostNames);
  std::string name = stem;
  while (!taken_.insert(name).second) name = fmt::format("{}_{}", stem, ++counts_[stem]);
  return name;
}

Graph open_graph(const Graph& graph, FunctionRef<bool(const Value&)> is_weight) {
  return copy_graph(graph, is_weight, nullptr);
}

Graph open_graph(const Graph& graph) { return open_graph(graph, kNoWeights); }

void edit_subgraphs(Node& node, FunctionRef<void(Graph&)> edit) {
  size_t next_capture = 0;
  map_subgraphs(node, [&](const Graph& source, const std::string& /*attribute*/) {
    Graph graph = open_graph(source);
    seed_body_inputs(node, graph);
    for (Value* capture : graph.captures()) capture->facts = node.captures()[next_capture++]->facts;
    edit(graph);
    return graph;
  });
}

void infer_missing(const Node& node) {
  std::vector<std::pair<Value*, Facts>> known;
  for (Value* output : node.outputs()) {
    if (output && output->facts.type != ElementType::Undefined)
      known.emplace_back(output, output->facts);
  }
  if (known.size() == node.outputs().size()) return;
  try {
    infer_node(node, Hints::Used);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it may be in a branch never taken.
  }
  infer_types_only(node);
  for (auto& [output, facts] : known) output->facts = std::move(facts);
}

Graph::Position splice(Graph& graph, Node& node, const Graph& parts, Names& names) {
  Twins placed;
  const auto operands = node.function ? node.inputs() : node.operands();
  for (size_t i = 0; i < parts.inputs().size(); ++i)
    placed[parts.inputs()[i]] = i < operands.size() ? operands[i] : nullptr;
  std::vector<std::pair<Value*, Value*>> copies;
  std::vector<Value*> wanted;
  for (size_t i = 0; i < node.outputs().size(); ++i) {
    Value* output = node.output(i);
    Value* result = parts.outputs()[i];
    if (!output) continue;
    wanted.push_back(result);
    if (result->producer() && placed.emplace(result, output).second) continue;
    if (output->is_needed()) copies.emplace_back(result, output);
  }
  const std::string stem = node.original_labels().front() + "/";
  for (const Value& value : parts.values()) {
    if (placed.contains(&value)) continue;
    const std::string role = value.producer() ? value.producer()->op_type + "_output" : "constant";
    Value* fresh = placed[&value] = graph.value(names.fresh(stem + role));
    fresh->initializer = value.initializer;
    if (fresh->initializer) fresh->facts = Facts::of(fresh->initializer);
  }

  const Operation whole = node;
  const Value* first_output = node.output();
  const std::vector<std::string> origins = node.original_labels();
  const Graph::Position next = graph.erase(node);
  std::optional<Graph::Position> first;
  for (const Node* needed : nodes_between(parts, {}, wanted)) {
    const Node& part = *needed;
    const auto position =
        graph.insert(next, part, twins_of(part.inputs(), placed), twins_of(part.outputs(), placed),
                     twins_of(part.captures(), placed));
    first = first.value_or(position);
    // The part that gives the first result takes over the node's name and annotations.
    const bool is_heir = position->output() == first_output && !whole.function;
    position->name = is_heir ? whole.name : names.fresh(stem + part.op_type);
    if (is_heir) position->other_fields = whole.other_fields;
    map_subgraphs(*position, [&](const Graph& inner, const std::string& /*attribute*/) {
      return copy_graph(inner, kNoWeights, &names);
    });
  }
  for (const auto& [source, output] : copies) {
    const Operation identity{.op_type = "Identity", .opset = newest_opset(), .origins = origins};
    first = first.value_or(graph.insert(next, identity, {&placed.at(source), 1}, {&output, 1}));
  }
  return first.value_or(next);
}

void remove_leftovers(Graph& graph, const Graph& original) {
  const auto is_leftover = [&](const Value* value) {
    if (!value) return true;
    const Value* before = original.find(value->name());
    return !value->is_needed() && (!before || before->is_needed());
  };
  // A node that lost its readers goes whole, with any outputs that never had one.
  const auto is_unread = [](const Value* value) { return !value || !value->is_needed(); };
  const auto is_lost = [&](const Value* value) { return value && is_leftover(value); };
  for (auto position = graph.end(); position != graph.begin();) {
    --position;
    if (std::ranges::all_of(position->outputs(), is_unread) &&
        std::ranges::any_of(position->outputs(), is_lost)) {
      position = graph.erase(*position);
    }
  }
  for (const Value& value : graph.values()) {
    if (value.is_input() || value.producer() || !is_leftover(&value)) continue;
    Value* leftover = graph.find(value.name());
    leftover->initializer = nullptr;
    leftover->declaration.reset();
  }
}

ModelDefinition inlined(const ModelDefinition& model, FunctionRef<bool(const Value&)> is_weight) {
  ModelDefinition result{.header = model.header, .graph = open_graph(model.graph, is_weight)};
  Names names(model);
  inline_and_infer(result.graph, names);
  import_function_domains(result.header);
  result.header.functions.clear();
  return result;
}

void import_function_domains(ModelHeader& header) {
  for (const auto& function : header.functions) {
    for (const OpsetImport& opset : function->opsets) {
      if (imported_version(header.opsets, canonical_domain(opset.domain)) == 0)
        header.opsets.push_back(opset);
    }
  }
}

}  // namespace kerf::surgery

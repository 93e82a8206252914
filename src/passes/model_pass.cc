#include "passes/model_pass.h"

#include <algorithm>
#include <set>
#include <unordered_map>

#include "graph/edit.h"
#include "passes/infer.h"
#include "passes/scopes.h"
#include "passes/subgraphs.h"

namespace kerf {
namespace {

using Kind = GraphPlace::Kind;

/// From this version on, a weight need not be an input, and one that is can be overridden.
constexpr int64_t kIrWithPlainWeights = 4;

/// What is known about the values that enter a subgraph, in the order of its inputs and captures.
struct Surroundings {
  std::vector<Facts> inputs;
  std::span<Value* const> captures;
};

class PassRunner {
 public:
  PassRunner(GraphPass pass, bool has_defaults) : pass_(pass), has_defaults_(has_defaults) {}

  Graph edited(const Graph& source, const GraphPlace& place, const Surroundings& around = {}) {
    std::vector<Value*> inputs = source.inputs();
    if (place.kind != Kind::Main || !has_defaults_)
      std::erase_if(inputs, [](const Value* input) { return input->initializer != nullptr; });
    Graph graph = copy_of(source, inputs, source.outputs());
    seed(graph, place.kind, around);
    for (Node& node : graph) {
      if (node.function) node.function = function(node.function);
      edit_subgraphs(node, place.opsets);
      try_infer_node(node);
    }
    pass_(graph, place);
    return graph;
  }

  std::shared_ptr<const Function> function(const std::shared_ptr<const Function>& source) {
    if (const auto done = functions_.find(source.get()); done != functions_.end())
      return done->second;
    const auto result = std::make_shared<Function>(*source);
    const GraphPlace place{Kind::Function, result->opsets};
    result->body = std::make_shared<Graph>(with_valid_scopes(edited(*source->body, place), place));
    return functions_[source.get()] = result;
  }

 private:
  static void seed(Graph& graph, Kind kind, const Surroundings& around) {
    for (const Value& value : graph.values()) {
      if (value.initializer) graph.find(value.name())->facts = Facts::of(value.initializer);
    }
    for (size_t i = 0; i < graph.inputs().size(); ++i) {
      Value* input = graph.inputs()[i];
      const Facts declared = Facts::of(declared_info(*input));
      if (kind == Kind::Main) {
        input->facts = declared;
      } else if (i < around.inputs.size() && around.inputs[i].type != ElementType::Undefined) {
        input->facts = around.inputs[i];
      } else {
        input->facts = {.type = declared.type, .item = declared.item};
      }
    }
    if (kind == Kind::Main) forget_axis_names(graph);
    for (size_t i = 0; i < std::min(graph.captures().size(), around.captures.size()); ++i)
      graph.captures()[i]->facts = around.captures[i]->facts;
  }

  void edit_subgraphs(Node& node, std::vector<OpsetImport>& opsets) {
    std::span<Value* const> captures = node.captures();
    map_subgraphs(node, [&](const Graph& subgraph, const std::string& attribute) {
      Surroundings around{.inputs = {}, .captures = captures.first(subgraph.captures().size())};
      if (!subgraph.inputs().empty()) around.inputs = facts_of_subgraph_inputs(node, attribute);
      captures = captures.subspan(around.captures.size());
      return edited(subgraph, {Kind::Subgraph, opsets}, around);
    });
  }

  GraphPass pass_;
  /// Whether an input's initializer is a default, as opposed to a weight.
  bool has_defaults_;
  std::unordered_map<const Function*, std::shared_ptr<const Function>> functions_;
};

bool has_initializers(const Graph* graph) {
  return std::ranges::any_of(graph->values(),
                             [](const Value& value) { return value.initializer != nullptr; });
}

/// Lists the weights as inputs, which a subgraph has no room for: there the version rises instead.
void list_weights_as_inputs(ModelDefinition& model) {
  for_each_node(model, [&](const Node& node) {
    if (std::ranges::any_of(subgraphs_of(node), has_initializers))
      model.header.ir_version = kIrWithPlainWeights;
  });
  if (model.header.ir_version >= kIrWithPlainWeights) return;
  for (const Value& value : model.graph.values()) {
    if (!value.initializer || value.is_input()) continue;
    Value* weight = model.graph.find(value.name());
    const Facts facts = Facts::of(weight->initializer->type(), weight->initializer->shape());
    weight->declaration = Declaration{.info = facts.to_info(weight->name())};
    model.graph.add_input(weight);
  }
}

}  // namespace

ModelDefinition apply_to_graphs(const ModelDefinition& model, GraphPass pass) {
  const bool has_defaults = model.header.ir_version >= kIrWithPlainWeights;
  PassRunner runner(pass, has_defaults);
  ModelDefinition result{.header = model.header, .graph = {}};
  for (auto& function : result.header.functions) function = runner.function(function);
  const GraphPlace place{Kind::Main, result.header.opsets};
  result.graph = with_valid_scopes(runner.edited(model.graph, place), place);
  if (!has_defaults) list_weights_as_inputs(result);
  return result;
}

void for_each_node(const Graph& graph, FunctionRef<void(const Node&)> visit) {
  for (const Node& node : graph.nodes()) {
    visit(node);
    for (const Graph* subgraph : subgraphs_of(node)) for_each_node(*subgraph, visit);
  }
}

void for_each_node(const ModelDefinition& model, FunctionRef<void(const Node&)> visit) {
  for_each_node(model.graph, visit);
  for (const auto& function : model.header.functions) for_each_node(*function->body, visit);
}

void remove_uncalled_functions(ModelDefinition& model) {
  // By name, since in a merged model each stage's calls lead to its own copy.
  std::set<std::pair<std::string, std::string>> called;
  std::set<const Function*> searched;
  for (std::vector<const Graph*> pending = {&model.graph}; !pending.empty();) {
    const Graph* graph = pending.back();
    pending.pop_back();
    for_each_node(*graph, [&](const Node& node) {
      if (!node.function || !searched.insert(node.function.get()).second) return;
      called.emplace(node.function->domain, node.function->name);
      pending.push_back(node.function->body.get());
    });
  }
  std::erase_if(model.header.functions, [&](const auto& function) {
    return !called.contains({function->domain, function->name});
  });
}

}  // namespace kerf

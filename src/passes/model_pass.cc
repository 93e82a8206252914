#include "passes/model_pass.h"

#include <algorithm>
#include <unordered_map>

#include <set>
#include "passes/infer.h"
#include "passes/scopes.h"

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
    Graph graph;
    graph.name = source.name;
    graph.other_fields = source.other_fields;
    std::unordered_map<const Value*, Value*> placed = {{nullptr, nullptr}};
    for (const Value& value : source.values()) {
      Value* twin = placed[&value] = graph.value(value.name());
      twin->declaration = value.declaration;
      twin->initializer = value.initializer;
      if (value.initializer) twin->facts = Facts::of(value.initializer);
    }
    const auto twins = [&](std::span<Value* const> values) {
      std::vector<Value*> result;
      for (const Value* value : values) result.push_back(placed.at(value));
      return result;
    };

    add_inputs(graph, twins(source.inputs()), place.kind, around.inputs);
    for (Value* capture : twins(source.captures())) {
      if (const size_t i = graph.captures().size(); i < around.captures.size())
        capture->facts = around.captures[i]->facts;
      graph.add_capture(capture);
    }
    for (const Node& original : source.nodes()) {
      Node& node = graph.append(original, twins(original.inputs()), twins(original.outputs()),
                                twins(original.captures()));
      if (node.function) node.function = function(node.function);
      edit_subgraphs(node, place.opsets);
      try_infer_node(node);
    }
    for (Value* output : twins(source.outputs())) graph.add_output(output);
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
  void add_inputs(Graph& graph, std::span<Value* const> inputs, Kind kind,
                  std::span<const Facts> given) const {
    for (Value* input : inputs) {
      if (input->initializer && !(kind == Kind::Main && has_defaults_)) continue;
      const Facts declared = Facts::of(declared_info(*input));
      const size_t index = graph.inputs().size();
      if (kind == Kind::Main) {
        input->facts = declared;
      } else if (index < given.size() && given[index].type != ElementType::Undefined) {
        input->facts = given[index];
      } else {
        input->facts = {.type = declared.type, .item = declared.item};
      }
      graph.add_input(input);
    }
    if (kind == Kind::Main) forget_axis_names(graph);
  }

  void edit_subgraphs(Node& node, std::vector<OpsetImport>& opsets) {
    if (subgraphs_of(node).empty()) return;
    Attributes attributes;
    std::span<Value* const> captures = node.captures();
    for (Attribute attribute : node.attributes) {
      if (auto* subgraph = std::get_if<GraphPtr>(&attribute.value)) {
        const size_t count = (*subgraph)->captures().size();
        Surroundings around{.inputs = {}, .captures = captures.first(count)};
        if (!(*subgraph)->inputs().empty())
          around.inputs = facts_of_subgraph_inputs(node, attribute.name);
        *subgraph = std::make_shared<Graph>(edited(**subgraph, {Kind::Subgraph, opsets}, around));
        captures = captures.subspan(count);
      }
      attributes.add(std::move(attribute));
    }
    node.attributes = std::move(attributes);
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

#include "graph/instantiate.h"

#include <algorithm>
#include <set>

#include "base/fail.h"

namespace kerf {
namespace {

class Instantiation {
 public:
  Instantiation(const Function& function, const Node& call) : function_(function), call_(call) {
    const std::vector<Value*>& inputs = function.body->inputs();
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (!call.input(i)) omitted_.insert(inputs[i]->name());
    }
  }

  Graph copy(const Graph& source) const {
    Graph graph;
    graph.name = source.name;
    for (const Value& value : source.values()) {
      Value* twin = graph.value(value.name());
      twin->initializer = value.initializer;
      twin->declaration = value.declaration;
    }
    const auto twins = [&](std::span<Value* const> values) {
      std::vector<Value*> result;
      for (const Value* value : values)
        result.push_back(value && !is_omitted(value) ? graph.find(value->name()) : nullptr);
      return result;
    };
    for (const Value* input : source.inputs()) graph.add_input(graph.find(input->name()));
    for (const Value* output : source.outputs()) graph.add_output(graph.find(output->name()));
    for (Value* capture : twins(source.captures())) {
      if (capture) graph.add_capture(capture);
    }
    for (const Node& node : source.nodes()) {
      Operation operation = node;
      operation.attributes = resolved(node.attributes);
      operation.origins = call_.original_labels();
      std::vector<Value*> captures;
      for (const Graph* subgraph : subgraphs_of(operation)) {
        for (const Value* capture : subgraph->captures())
          captures.push_back(graph.find(capture->name()));
      }
      if (std::ranges::count(captures, nullptr) > 0) {
        fail(ErrorCode::Unsupported,
             "a graph that is passed to a function reads tensors from outside; export the model "
             "without functions");
      }
      graph.append(std::move(operation), twins(node.inputs()), twins(node.outputs()), captures);
    }
    return graph;
  }

 private:
  bool is_omitted(const Value* value) const { return omitted_.contains(value->name()); }

  Attributes resolved(const Attributes& attributes) const {
    Attributes result;
    for (Attribute attribute : attributes) {
      if (const auto* graph = std::get_if<GraphPtr>(&attribute.value)) {
        attribute.value = GraphPtr(std::make_shared<Graph>(copy(**graph)));
      } else if (const auto* opaque = std::get_if<OpaqueAttribute>(&attribute.value);
                 opaque && !opaque->reference.empty()) {
        const Attribute* given = call_.attributes.lookup(opaque->reference);
        if (!given) given = function_.defaults.lookup(opaque->reference);
        if (!given) continue;
        attribute = {attribute.name, given->value};
      }
      result.add(std::move(attribute));
    }
    return result;
  }

  const Function& function_;
  const Node& call_;
  std::set<std::string> omitted_;
};

}  // namespace

Graph instantiate(const Function& function, const Node& call) {
  const Graph& body = *function.body;
  if (call.inputs().size() > body.inputs().size() ||
      call.outputs().size() > body.outputs().size()) {
    fail(ErrorCode::InvalidModel,
         "its function has only {} inputs and {} outputs; export the model again",
         body.inputs().size(), body.outputs().size());
  }
  if (!body.captures().empty()) {
    fail(ErrorCode::InvalidModel,
         "its function reads {}, which it does not define; export the model again",
         quote(body.captures().front()->name()));
  }
  return Instantiation(function, call).copy(body);
}

}  // namespace kerf

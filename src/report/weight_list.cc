#include "report/weight_list.h"

#include <fmt/core.h>

#include "kerf/error.h"
#include "ops/shape/constant.h"

namespace kerf {
namespace {

class Lister {
 public:
  Lister(size_t stage, std::vector<ListedWeight>& list) : stage_(stage), list_(list) {}

  void add_graph(const Graph& graph, const std::string& scope) {
    for (const Value& value : graph.values()) {
      if (value.initializer) add(value.initializer, value.name(), scope);
    }
    for (const Node& node : graph.nodes()) {
      if (const WeightPtr constant = weight_of_constant(node)) {
        add(constant, node.output()->name(), scope);
        continue;
      }
      for (const Attribute& attribute : node.attributes) add_attribute(node, attribute, scope);
    }
  }

 private:
  void add_attribute(const Node& node, const Attribute& attribute, const std::string& scope) {
    if (const auto* graph = std::get_if<GraphPtr>(&attribute.value)) {
      add_graph(**graph, scope_of(scope, node, attribute.name));
    } else if (const auto* weight = std::get_if<WeightPtr>(&attribute.value)) {
      add(*weight, node.label() + "." + attribute.name, scope);
    } else if (const auto* weights = std::get_if<std::vector<WeightPtr>>(&attribute.value)) {
      for (size_t i = 0; i < weights->size(); ++i)
        add((*weights)[i], fmt::format("{}.{}[{}]", node.label(), attribute.name, i), scope);
    }
  }

  void add(const WeightPtr& weight, std::string name, const std::string& scope) {
    list_.push_back({info_of(*weight, std::move(name), scope), weight});
    list_.back().info.stage = stage_;
  }

  size_t stage_;
  std::vector<ListedWeight>& list_;
};

}  // namespace

std::vector<ListedWeight> list_weights(const PipelineDefinition& pipeline) {
  std::vector<ListedWeight> list;
  for (size_t i = 0; i < pipeline.stages.size(); ++i) {
    const ModelDefinition& model = *pipeline.stages[i];
    Lister lister(pipeline.stages.size() > 1 ? i + 1 : 0, list);
    lister.add_graph(model.graph, "");
    for (const auto& function : model.header.functions)
      lister.add_graph(*function->body, scope_of(*function));
  }
  return list;
}

WeightInfo info_of(const Weight& weight, std::string name, std::string scope) {
  return {.name = std::move(name),
          .scope = std::move(scope),
          .type = weight.type(),
          .shape = weight.shape(),
          .bytes = weight.byte_size()};
}

WeightPtr weight_of_constant(const Node& node) {
  if (!node.is("Constant") || !node.output()) return nullptr;
  try {
    return ops::constant_value(node.attributes);
  } catch (const Error&) {
    return nullptr;
  }
}

std::string scope_of(const std::string& outer_scope, const Node& node,
                     const std::string& attribute) {
  return (outer_scope.empty() ? "" : outer_scope + "/") + node.label() + "." + attribute;
}

std::string scope_of(const Function& function) {
  return (function.domain.empty() ? "" : function.domain + ".") + function.name + "()";
}

}  // namespace kerf

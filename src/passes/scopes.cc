#include "passes/scopes.h"

#include <fmt/core.h>

#include <unordered_map>

#include "passes/subgraphs.h"

namespace kerf {
namespace {

using Names = std::unordered_map<const Value*, std::string>;

/// Copies one graph, within the copies of those around it.
class Scope {
 public:
  Scope(const Graph& source, const Scope* outer) : source_(source), outer_(outer) {}

  /// `captures` has the outer name of each capture. If `constant_opset` is not 0, initializers
  /// become Constant nodes of that opset.
  Graph copy(const Names& captures, int64_t constant_opset) && {
    graph_.name = source_.name;
    graph_.other_fields = source_.other_fields;
    for (const Value& value : source_.values()) define(value, captures, constant_opset);
    for (const Value* input : source_.inputs()) graph_.add_input(twins_.at(input));
    for (const Node& node : source_.nodes()) add(node);
    for (const Value* output : source_.outputs()) graph_.add_output(twins_.at(output));
    for (const Value& value : graph_.values()) {
      if (value.is_needed() && !is_local(value)) graph_.add_capture(graph_.find(value.name()));
    }
    return std::move(graph_);
  }

 private:
  static bool is_local(const Value& value) {
    return value.producer() || value.is_input() || value.initializer;
  }

  bool is_taken_outside(const std::string& name) const {
    return outer_ && (outer_->graph_.find(name) || outer_->is_taken_outside(name));
  }

  std::string unhiding_name(const std::string& name) const {
    if (!is_taken_outside(name)) return name;
    for (size_t number = 1;; ++number) {
      std::string candidate = fmt::format("{}_{}", name, number);
      if (!is_taken_outside(candidate) && !source_.find(candidate) && !graph_.find(candidate))
        return candidate;
    }
  }

  void define(const Value& value, const Names& captures, int64_t constant_opset) {
    if (const auto capture = captures.find(&value); capture != captures.end()) {
      if (!value.is_needed()) return;
      Value* twin = twins_[&value] = graph_.value(capture->second);
      if (value.is_output()) twin->declaration = value.declaration;
      return;
    }
    if (!is_local(value) && !value.is_needed()) return;
    Value* twin = twins_[&value] = graph_.value(unhiding_name(value.name()));
    twin->declaration = value.declaration;
    twin->facts = value.facts;
    if (value.initializer && constant_opset != 0) {
      graph_.append({.op_type = "Constant",
                     .attributes = {{"value", value.initializer}},
                     .opset = constant_opset},
                    {}, {&twin, 1});
    } else {
      twin->initializer = value.initializer;
    }
  }

  std::vector<Value*> twins(std::span<Value* const> values) const {
    std::vector<Value*> result;
    for (const Value* value : values) result.push_back(twins_.at(value));
    return result;
  }

  void add(const Node& node) {
    Operation operation = node;
    std::vector<Value*> captures;
    size_t position = 0;
    map_subgraphs(operation, [&](const Graph& subgraph, const std::string& /*attribute*/) {
      Names names;
      for (const Value* capture : subgraph.captures())
        names[capture] = twins_.at(node.captures()[position++])->name();
      Graph inner = Scope(subgraph, this).copy(names, 0);
      for (const Value* capture : inner.captures())
        captures.push_back(graph_.find(capture->name()));
      return inner;
    });
    graph_.append(std::move(operation), twins(node.inputs()), twins(node.outputs()), captures);
  }

  const Graph& source_;
  const Scope* outer_;
  Graph graph_;
  std::unordered_map<const Value*, Value*> twins_ = {{nullptr, nullptr}};
};

}  // namespace

Graph with_valid_scopes(const Graph& graph, const GraphPlace& place) {
  const bool is_function = place.kind == GraphPlace::Kind::Function;
  return Scope(graph, nullptr).copy({}, is_function ? imported_version(place.opsets, "") : 0);
}

}  // namespace kerf

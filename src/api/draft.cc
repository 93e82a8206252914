#include "api/draft.h"

#include <algorithm>

#include "api/guard.h"
#include "base/text.h"
#include "graph/edit.h"
#include "ops/schema.h"
#include "passes/check.h"
#include "passes/infer.h"
#include "passes/model_pass.h"
#include "tensor/types.h"
#include "transform/declarations.h"

namespace kerf {
namespace {

Operation operation_of(const NewNode& node, ModelHeader& header) {
  if (node.op_type.empty()) fail(ErrorCode::InvalidArgument, "a node's op_type is empty");
  Operation operation{
      .op_type = node.op_type, .domain = canonical_domain(node.domain), .name = node.name};
  for (const auto& [name, value] : node.attributes)
    operation.attributes.add(attribute_of(name, value));
  if (imported_version(header.opsets, operation.domain) == 0)
    header.opsets.push_back({operation.domain, 1});
  operation.opset = imported_version(header.opsets, operation.domain);
  for (const auto& function : header.functions) {
    if (canonical_domain(function->domain) == operation.domain && function->name == node.op_type)
      operation.function = function;
  }
  if (operation.domain.empty() && !operation.function && !Schema::find(operation)) {
    fail(ErrorCode::InvalidArgument, "opset {} has no operator {}; give your own a domain",
         operation.opset, quote(node.op_type));
  }
  return operation;
}

void require_sources(const Graph& graph) {
  for (const Value& value : graph.values()) {
    if (!value.is_needed() || value.producer() || value.is_input() || value.initializer) continue;
    fail(ErrorCode::InvalidModel,
         "{} needs the tensor {}, which is no input, weight or result of a node; add it",
         value.uses().empty() ? "the list of outputs" : value.uses().front().node->describe(),
         quote(value.name()));
  }
}

void require_declared_outputs(const Graph& graph) {
  for (const Value* output : graph.outputs()) {
    const TensorInfo info = declared_info(*output);
    if (info.type != ElementType::Undefined || output->declaration) continue;
    fail(ErrorCode::InvalidModel,
         "the type of the output {} cannot be inferred; give it when you add the output",
         quote(output->name()));
  }
}

}  // namespace

WeightPtr weight_of(const Tensor& values) {
  if (!has_elements(values.type()))
    fail(ErrorCode::InvalidArgument, "a {} cannot be a weight", to_string(values.type()));
  return guarded([&] { return Weight::of(values.clone()); });
}

Attribute attribute_of(const std::string& name, const AttributeValue& given) {
  return std::visit(
      [&]<typename T>(const T& value) {
        if constexpr (std::is_same_v<T, Tensor>) {
          return Attribute{name, weight_of(value)};
        } else {
          return Attribute{name, value};
        }
      },
      given);
}

bool ModelEditor::Draft::is_input(const Value* value) const {
  return std::ranges::count(inputs, value) > 0;
}

bool ModelEditor::Draft::is_output(const Value* value) const {
  return std::ranges::count(outputs, value) > 0;
}

bool ModelEditor::Draft::is_defined(const Value* value) const {
  return value && (value->producer() || value->initializer || is_input(value));
}

Value* ModelEditor::Draft::defined(const std::string& name) const {
  if (is_defined(graph.find(name))) return graph.find(name);
  std::vector<std::string> names;
  for (const Value& value : graph.values()) {
    if (is_defined(&value)) names.push_back(value.name());
  }
  fail(ErrorCode::InvalidArgument, "the model has no tensor {}{}", quote(name),
       suggest(name, names));
}

Node& ModelEditor::Draft::node(const std::string& name) const {
  const size_t count = nodes_by_name.count(name);
  if (count == 1) return *nodes_by_name.find(name)->second;
  if (const Value* value = graph.find(name); value && value->producer()) return *value->producer();
  if (count > 1) {
    fail(ErrorCode::InvalidArgument, "{} nodes are named {}; give the name of an output instead",
         count, quote(name));
  }
  std::vector<std::string> labels;
  for (const Node& other : graph.nodes()) labels.push_back(other.label());
  fail(ErrorCode::InvalidArgument, "the model has no node {}{}", quote(name),
       suggest(name, labels));
}

Value* ModelEditor::Draft::operand(const std::string& name) {
  return name.empty() ? nullptr : graph.value(name);
}

std::vector<std::string> ModelEditor::Draft::place(const NewNode& node, Node* former) {
  if (!node.name.empty() && nodes_by_name.contains(node.name) &&
      !(former && former->name == node.name))
    fail(ErrorCode::InvalidArgument, "a node is named {} already", quote(node.name));
  std::vector<Value*> results;
  for (const std::string& name : node.outputs) {
    Value* value = operand(name);
    const bool is_inherited = value && former && value->producer() == former;
    if (value && (std::ranges::count(results, value) > 0 || (is_defined(value) && !is_inherited))) {
      fail(ErrorCode::InvalidArgument, "the tensor {} is defined already; give it another name",
           quote(name));
    }
    results.push_back(value);
  }
  Operation operation = operation_of(node, header);
  if (results.empty()) results = {graph.fresh_value(node.name.empty() ? node.op_type : node.name)};
  std::vector<Value*> operands;
  for (const std::string& name : node.inputs) operands.push_back(operand(name));
  insert(former ? erase(*former) : graph.end(), std::move(operation), operands, results);
  return names_of(results);
}

Node& ModelEditor::Draft::insert(Graph::Position position, Operation operation,
                                 std::span<Value* const> node_inputs,
                                 std::span<Value* const> node_outputs,
                                 std::span<Value* const> captures) {
  Node& added = *graph.insert(position, std::move(operation), node_inputs, node_outputs, captures);
  if (!added.name.empty()) nodes_by_name.emplace(added.name, &added);
  return added;
}

Graph::Position ModelEditor::Draft::erase(Node& node) {
  const auto [first, last] = nodes_by_name.equal_range(node.name);
  const auto entry =
      std::find_if(first, last, [&](const auto& named) { return named.second == &node; });
  if (entry != last) nodes_by_name.erase(entry);
  return graph.erase(node);
}

void ModelEditor::Draft::rewire(
    Node& node, const std::function<void(std::vector<Value*>&, std::vector<Value*>&)>& change) {
  std::vector<Value*> operands(node.operands().begin(), node.operands().end());
  std::vector<Value*> results(node.outputs().begin(), node.outputs().end());
  const size_t captures = node.captures().size();
  change(operands, results);
  Operation operation = node;
  const auto next = erase(node);
  const std::span<Value* const> all(operands);
  insert(next, std::move(operation), all.first(all.size() - captures), results, all.last(captures));
}

ModelDefinition ModelEditor::Draft::finish() const {
  ModelDefinition model{header, copy_of(graph, inputs, outputs)};
  require_sources(model.graph);
  model.graph.sort();
  // This mends the names in subgraphs, and lists weights as inputs where the IR version asks it.
  model = apply_to_graphs(model, [](Graph& /*graph*/, const GraphPlace& /*place*/) {});
  seed_facts(model.graph);
  declare_inferred(model.graph, Declare::Existing);
  CheckReport report;
  check_model(model, report);
  if (!report.errors.empty())
    fail(ErrorCode::InvalidModel, "the model is not valid: {}", join(report.errors, "; "));
  require_declared_outputs(model.graph);
  return model;
}

}  // namespace kerf

#include "ops/composer.h"

#include "graph/instantiate.h"
#include "ops/bound_operator.h"
#include "ops/registry.h"

namespace kerf {

Composer::Composer(const Node& node) : node_(node), facts_(input_facts(node)) {
  for (const Value* input : node.inputs()) {
    Value* value = graph_.fresh_value("input");
    graph_.add_input(value);
    inputs_.push_back(input ? value : nullptr);
  }
}

Value* Composer::add(const std::string& op_type, const std::vector<Value*>& inputs,
                     const Attributes& attributes) {
  return add({.op_type = op_type, .attributes = attributes}, inputs, 1)[0];
}

std::vector<Value*> Composer::add(Operation operation, const std::vector<Value*>& inputs,
                                  size_t outputs) {
  if (operation.opset == 0) operation.opset = operation.domain.empty() ? kOpset : 1;
  operation.origins = node_.original_labels();
  std::vector<Value*> results(outputs);
  for (Value*& result : results) result = graph_.fresh_value(operation.op_type);
  graph_.append(std::move(operation), inputs, results);
  return results;
}

Value* Composer::constant(const Tensor& tensor) {
  Value* value = graph_.fresh_value("constant");
  value->initializer = Weight::of(tensor);
  return value;
}

Value* Composer::integers(const Shape& values) {
  return constant(Tensor::of({std::ssize(values)}, values));
}

Value* Composer::number(double value, Value* like) {
  return add("CastLike", {constant(Tensor::of<double>({}, {value})), like});
}

Value* Composer::cast(Value* value, ElementType type) {
  return add("Cast", {value}, {{"to", static_cast<int64_t>(type)}});
}

Graph Composer::finish(const std::vector<Value*>& outputs) && {
  for (size_t i = 0; i < node_.outputs().size(); ++i) {
    Value* output = i < outputs.size() ? outputs[i] : nullptr;
    if (!output && wants_output(i))
      fail(ErrorCode::Unsupported, "its output number {} is not supported", i + 1);
    graph_.add_output(output ? output : constant(Tensor::of<bool>({}, {false})));
  }
  return std::move(graph_);
}

bool has_parts(const Node& node) {
  if (node.lowered) return false;
  const std::shared_ptr<const Registry::Entry> entry = Registry::global().find(node);
  return entry ? entry->composition != nullptr : node.function != nullptr;
}

Graph parts_of(const Node& node) {
  return with_context([&] { return node.describe(); },
                      [&] {
                        const std::shared_ptr<const Registry::Entry> entry =
                            Registry::global().find(node);
                        if (!entry) return instantiate(*node.function, node);
                        if (const Schema* schema = entry->check(node)) {
                          std::vector<Facts> outputs(node.outputs().size());
                          schema->infer_types(input_facts(node), outputs);
                        }
                        Composer composer(node);
                        const std::vector<Value*> outputs = entry->composition(composer);
                        return std::move(composer).finish(outputs);
                      });
}

}  // namespace kerf

#include "transform/quantize/node_writer.h"

namespace kerf::quantizer {

Value* NodeWriter::add(const Operation& operation, const std::vector<Value*>& inputs,
                       Value* output) const {
  if (!output) output = fresh(operation.op_type);
  graph.insert(position, operation, inputs, {&output, 1})->opset = opset;
  return output;
}

Value* NodeWriter::add(const char* op_type, const std::vector<Value*>& inputs,
                       Value* output) const {
  return add(Operation{op_type}, inputs, output);
}

Value* NodeWriter::cast(Value* input, ElementType type, Value* output) const {
  return add({"Cast", {{"to", static_cast<int64_t>(type)}}}, {input}, output);
}

Value* NodeWriter::constant(WeightPtr weight, const char* role) const {
  Value* value = fresh(role);
  value->initializer = std::move(weight);
  return value;
}

Value* NodeWriter::fresh(const std::string& role) const {
  const std::string name = stem + "_" + role;
  return graph.find(name) ? graph.fresh_value(name) : graph.value(name);
}

}  // namespace kerf::quantizer

#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "graph/model.h"

namespace kerf {

/// Builds small float32 models. Each node is named after its result.
class ModelBuilder {
 public:
  Value* input(const std::string& name, const Dims& dims) {
    Value* value = graph().value(name);
    value->declaration = {.info = Facts{.type = ElementType::Float32, .dims = dims}.to_info(name)};
    graph().add_input(value);
    return value;
  }

  Value* constant(const Tensor& tensor) {
    Value* value = graph().fresh_value("weight");
    value->initializer = Weight::of(tensor);
    return value;
  }

  Value* filled(const Shape& shape, float value) {
    Tensor tensor(ElementType::Float32, shape);
    std::ranges::fill(tensor.mutable_values<float>(), value);
    return constant(tensor);
  }

  Value* node(const std::string& name, const std::string& op_type,
              const std::vector<Value*>& inputs, const Attributes& attributes = {}) {
    Value* output = graph().value(name);
    graph().append({.op_type = op_type, .attributes = attributes, .opset = 17, .name = name},
                   inputs, {&output, 1});
    return output;
  }

  ModelPtr finish(const std::vector<Value*>& outputs) {
    for (Value* output : outputs) graph().add_output(output);
    model_->header.ir_version = 8;
    return model_;
  }

 private:
  Graph& graph() { return model_->graph; }

  std::shared_ptr<ModelDefinition> model_ = std::make_shared<ModelDefinition>();
};

}  // namespace kerf

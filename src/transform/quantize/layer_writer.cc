#include "transform/quantize/layer_writer.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "passes/match.h"
#include "passes/recipes.h"

namespace kerf::quantizer {

Value* LayerWriter::write(const Node& node, const Layer& layer, const std::string& name) {
  Operation operation = node;
  operation.name = name;
  writer_.stem = node.label();
  if (layer.is_table()) return write_table(operation, node.input(1), layer);
  if (placement_) return write_static(operation, node.input(2), layer);
  return write_dynamic(std::move(operation), node.input(2), layer);
}

Value* LayerWriter::round(Value* floats, const Value* tensor, Value* output) {
  const Grid& grid = placement_->grids.at(tensor);
  NodeWriter writer = writer_;
  writer.stem = tensor->name();
  Value* scale = writer.constant(recipes::scalar(grid.scale), "scale");
  Value* zero = writer.constant(Weight::of(Tensor::of<uint8_t>({}, {grid.zero_point})), "zero");
  Value* codes = writer.add("QuantizeLinear", {floats, scale, zero}, writer.fresh("codes"));
  return writer.add("DequantizeLinear", {codes, scale, zero}, output);
}

Value* LayerWriter::rounded(Value* activation) {
  // While layers are only measured, their inputs have not been replaced.
  if (placement_->rounded.contains(activation) && activation->producer()->is("DequantizeLinear"))
    return activation;
  std::vector<Value*>& twin = activations_[activation];
  if (twin.empty()) twin = {round(activation, activation)};
  return twin[0];
}

Value* LayerWriter::codes_of(const Layer& layer, const WeightPtr& scales, ElementType type,
                             bool has_columns) {
  const Tensor numbers = scales->values();
  const std::string_view bytes(static_cast<const char*>(numbers.data()), numbers.byte_size());
  const std::string key =
      fmt::format("{} {} {} {}", layer.weights->name(), layer.axis, to_string(type), bytes);
  Value*& codes = codes_[(has_columns ? "columns " : "rows ") + key];
  if (codes) return codes;
  // Runtimes fold the Transpose when they load the model, and the file has the codes only once.
  if (Value* rows = codes_["rows " + key]) return codes = writer_.add("Transpose", {rows});
  const WeightPtr rows = weight_codes(layer, scales, type);
  return codes = writer_.constant(has_columns ? recipes::transposed(rows) : rows, "weights");
}

Value* LayerWriter::dequantize(Value* codes, const WeightPtr& scales, int64_t axis,
                               bool has_zero_points) {
  Operation operation{"DequantizeLinear"};
  if (scales->size() > 1) operation.attributes.add({"axis", axis});
  std::vector<Value*> inputs = {codes, writer_.constant(scales, "scales")};
  if (has_zero_points)
    inputs.push_back(writer_.constant(zero_points(ElementType::Int8, scales), "zeros"));
  return writer_.add(operation, inputs);
}

/// Each row has its own scale, so that only the rows that are looked up are widened.
Value* LayerWriter::write_table(const Operation& gather, Value* indices, const Layer& layer) {
  const WeightPtr scales = scale_weight(scales_.of(layer));
  Value* codes = writer_.add(gather, {codes_of(layer, scales, ElementType::Int8, false), indices});
  Value* column = writer_.constant(recipes::reshaped(scales, {layer.channels(), 1}), "scales");
  Value* rows = writer_.add(
      "Mul", {writer_.cast(codes, ElementType::Float32), writer_.add("Gather", {column, indices})});
  const ElementType type = layer.weights->facts.type;
  return type == ElementType::Float32 ? rows : writer_.cast(rows, type);
}

Value* LayerWriter::write_static(const Operation& operation, Value* bias, const Layer& layer) {
  const float data_scale = placement_->grids.at(layer.data).scale;
  std::vector<float> addends =
      match::channel_numbers(bias, 1, 0, layer.channels()).value_or(std::vector<float>());
  const auto is_huge = [](float addend) { return std::fabs(addend) > kLargestCoded; };
  if (std::ranges::any_of(addends, is_huge)) addends.clear();
  std::vector<float> numbers = scales_.of(layer, addends, data_scale);
  const WeightPtr scales = scale_weight(numbers);

  const int64_t axis = operation.op_type == "MatMul" ? 1 : layer.axis;
  Value* codes = codes_of(layer, scales, ElementType::Int8, axis == 1);
  std::vector<Value*> inputs = {rounded(layer.data), dequantize(codes, scales, axis, true)};
  if (!addends.empty()) {
    for (float& number : numbers) number *= data_scale;
    bias = dequantize(writer_.constant(bias_codes(addends, numbers), "bias"), scale_weight(numbers),
                      0, false);
  }
  if (bias) inputs.push_back(bias);
  return writer_.add(operation, inputs);
}

Value* LayerWriter::write_dynamic(Operation operation, Value* bias, const Layer& layer) {
  std::vector<Value*>& data = activations_[layer.data];
  if (data.empty()) {
    data = {writer_.fresh("input_codes"), writer_.fresh("input_scale"),
            writer_.fresh("input_zero")};
    writer_.graph.insert(writer_.position,
                         {.op_type = "DynamicQuantizeLinear", .opset = writer_.opset},
                         {&layer.data, 1}, data);
  }
  WeightPtr scales = scale_weight(scales_.of(layer));
  Value* result = nullptr;
  if (operation.op_type == "Conv") {
    // Most versions of ONNX Runtime have a ConvInteger for uint8 weights only.
    operation.op_type = "ConvInteger";
    Value* zero = writer_.constant(zero_points(ElementType::UInt8, recipes::scalar(0)), "zeros");
    Value* codes = codes_of(layer, scales, ElementType::UInt8, false);
    Value* sums = writer_.add(operation, {data[0], codes, data[2], zero});
    Shape by_channel(layer.weights->facts.dims.value().size() - 1, 1);
    by_channel[0] = layer.channels();
    if (scales->size() > 1) scales = recipes::reshaped(scales, by_channel);
    result = writer_.add("Mul", {writer_.cast(sums, ElementType::Float32), data[1]});
    result = writer_.add("Mul", {result, writer_.constant(scales, "scales")});
    if (bias) {
      bias =
          writer_.add("Reshape", {bias, writer_.constant(recipes::integers(by_channel), "shape")});
    }
  } else {
    operation.op_type = "MatMulInteger";
    operation.attributes = {};
    Value* zeros = writer_.constant(zero_points(ElementType::Int8, scales), "zeros");
    Value* codes = codes_of(layer, scales, ElementType::Int8, true);
    Value* factors = writer_.add("Mul", {data[1], writer_.constant(scales, "scales")});
    Value* sums = writer_.add(operation, {data[0], codes, data[2], zeros});
    result = writer_.add("Mul", {writer_.cast(sums, ElementType::Float32), factors});
  }
  return bias ? writer_.add("Add", {result, bias}) : result;
}

}  // namespace kerf::quantizer

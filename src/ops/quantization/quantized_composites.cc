#include <algorithm>
#include <limits>

#include "base/fail.h"
#include "ops/movement/transpose.h"
#include "ops/registry.h"

namespace kerf::ops {
namespace {

Value* as_float(Composer& composer, Value* value) {
  return composer.cast(value, ElementType::Float32);
}

Value* reshape(Composer& composer, Value* value, const Shape& shape) {
  return composer.add("Reshape", {value, composer.integers(shape)});
}

Value* scalar(Composer& composer, float value) {
  return composer.constant(Tensor::of<float>({}, {value}));
}

/// Where a vector of scales has its elements, in the result of a product.
enum class Along { Rows, Columns };

/// An input that holds scales, as float32 and in a shape that broadcasts over a product. `other`
/// is the input that the scaled one is multiplied with.
Value* scales(Composer& composer, size_t input, Along along, size_t other) {
  Value* value = as_float(composer, composer.input(input));
  const Dims& dims = composer.inputs().dims(input);
  if (product(dims) == 1) return reshape(composer, value, {});
  if (dims.size() == 1 && along == Along::Columns) return value;
  if (composer.inputs().rank(other) == 1) {
    fail(ErrorCode::Unsupported,
         "a product with a vector lacks the axes for these scales; Unsqueeze the vector first");
  }
  return dims.size() == 1 ? reshape(composer, value, {-1, 1}) : value;
}

Value* scale_sums(Composer& composer, Value* sums, Value* factor) {
  return composer.add("Mul", {as_float(composer, sums), factor});
}

/// Rounds, adds the zero point, and saturates.
Value* round_to_codes(Composer& composer, Value* steps, Value* zero_point) {
  return composer.add("QuantizeLinear", {steps, scalar(composer, 1), zero_point});
}

/// `bias` may be null.
Value* add_bias(Composer& composer, Value* value, Value* bias) {
  return bias ? composer.add("Add", {value, bias}) : value;
}

/// QLinearMatMul, QLinearConv and QGemm start with two tensors, each with its scale and zero point.
Value* integer_product(Composer& composer, const std::string& op_type, Value* left, Value* right,
                       const Attributes& attributes = {}) {
  return composer.add(op_type, {left, right, composer.input(2), composer.input(5)}, attributes);
}

Value* product_scale(Composer& composer) {
  return composer.add(
      "Mul", {scales(composer, 1, Along::Rows, 3), scales(composer, 4, Along::Columns, 0)});
}

Value* linear_matmul(Composer& composer) {
  Value* sums = integer_product(composer, "MatMulInteger", composer.input(0), composer.input(3));
  Value* factor =
      composer.add("Div", {product_scale(composer), scales(composer, 6, Along::Rows, 3)});
  return round_to_codes(composer, scale_sums(composer, sums, factor), composer.input(7));
}

Value* linear_convolution(Composer& composer) {
  Value* sums = integer_product(composer, "ConvInteger", composer.input(0), composer.input(3),
                                composer.attributes());
  if (Value* bias = composer.input(8)) {
    const Dims& filter = composer.inputs().dims(3);
    if (!filter.empty()) composer.inputs().require_count(8, filter[0]);
    Shape per_channel(std::max<size_t>(filter.size(), 2) - 1, 1);
    per_channel[0] = -1;
    sums = add_bias(composer, sums, reshape(composer, bias, per_channel));
  }
  Value* step = composer.add("Mul", {reshape(composer, composer.input(1), {}), composer.input(4)});
  Value* factor = composer.add("Div", {step, reshape(composer, composer.input(6), {})});
  return round_to_codes(composer, composer.add("DequantizeLinear", {sums, factor}),
                        composer.input(7));
}

Value* quantized_gemm(Composer& composer) {
  const auto operand = [&](size_t input, std::string_view transposes) {
    const Shape order = composer.attributes().flag(transposes) ? Shape{1, 0} : Shape{0, 1};
    return composer.add("Transpose", {composer.input(input)}, {{"perm", order}});
  };
  if (!composer.input(7) != !composer.input(8))
    fail(ErrorCode::InvalidModel, "it must have both y_scale and y_zero_point, or neither");
  Value* sums =
      integer_product(composer, "MatMulInteger", operand(0, "transA"), operand(3, "transB"));
  sums = add_bias(composer, sums, composer.input(6));
  Value* factor = composer.add(
      "Mul", {product_scale(composer), scalar(composer, composer.attributes().real("alpha", 1))});
  if (!composer.input(7)) return scale_sums(composer, sums, factor);
  factor = composer.add("Div", {factor, reshape(composer, composer.input(7), {})});
  return round_to_codes(composer, scale_sums(composer, sums, factor), composer.input(8));
}

Value* matmul_integer_to_float(Composer& composer) {
  Value* sums = composer.add("MatMulInteger", {composer.input(0), composer.input(1),
                                               composer.input(4), composer.input(5)});
  Value* factor = composer.add(
      "Mul", {scales(composer, 2, Along::Rows, 1), scales(composer, 3, Along::Columns, 0)});
  Value* result = composer.add("CastLike", {scale_sums(composer, sums, factor), composer.input(2)});
  return add_bias(composer, result, composer.input(6));
}

Value* dynamic_quantize_matmul(Composer& composer) {
  const std::vector<Value*> left =
      composer.add({.op_type = "DynamicQuantizeLinear"}, {composer.input(0)}, 3);
  Value* sums =
      composer.add("MatMulInteger", {left[0], composer.input(1), left[2], composer.input(3)});
  Value* factor = composer.add("Mul", {left[1], scales(composer, 2, Along::Columns, 0)});
  return add_bias(composer, scale_sums(composer, sums, factor), composer.input(4));
}

/// The input at `first`, whose scale and zero point follow it.
Value* dequantize(Composer& composer, size_t first) {
  return composer.add("DequantizeLinear", {composer.input(first), composer.input(first + 1),
                                           composer.input(first + 2)});
}

/// With the scale at `scale` and the zero point after it. Without one, the result has the type of
/// the first input.
Value* quantize(Composer& composer, Value* value, size_t scale) {
  Value* zero_point = composer.input(scale + 1);
  return composer.add("QuantizeLinear",
                      {value, composer.input(scale),
                       zero_point ? zero_point : composer.number(0, composer.input(0))});
}

Value* linear_binary(Composer& composer, const std::string& op_type) {
  if (!composer.input(3) || !composer.input(4) || !composer.input(6))
    fail(ErrorCode::InvalidModel, "it lacks B, B_scale or C_scale; export the model again");
  return quantize(composer,
                  composer.add(op_type, {dequantize(composer, 0), dequantize(composer, 3)}), 6);
}

Value* linear_where(Composer& composer) {
  Value* chosen =
      composer.add("Where", {composer.input(0), dequantize(composer, 1), dequantize(composer, 4)});
  return quantize(composer, chosen, 7);
}

Value* linear_concat(Composer& composer) {
  std::vector<Value*> parts;
  if (composer.inputs().size() % 3 != 2)
    fail(ErrorCode::InvalidModel, "each tensor that it joins needs a scale and a zero point");
  for (size_t first = 2; first < composer.inputs().size(); first += 3)
    parts.push_back(dequantize(composer, first));
  return quantize(composer, composer.add("Concat", parts, composer.attributes()), 0);
}

Value* softmax(Composer& composer, Value* input) {
  // Before opset 13, Softmax spans all the axes from `axis` on.
  Operation operation{.op_type = "Softmax",
                      .attributes = {{"axis", composer.attributes().integer("axis", -1)}}};
  operation.opset = composer.attributes().required<int64_t>("opset") < 13 ? 11 : 13;
  return composer.add(std::move(operation), {input}, 1)[0];
}

Value* reduce_mean(Composer& composer, Value* input) {
  return composer.add("ReduceMean",
                      {input, composer.integers(composer.attributes().required<Shape>("axes"))},
                      {{"keepdims", composer.attributes().integer("keepdims", 1)}});
}

/// Applies a pooling of ONNX, to an image that may have its channels last.
Value* pool(Composer& composer, const std::string& op_type, Value* image) {
  Attributes attributes;
  for (const Attribute& attribute : composer.attributes()) {
    if (attribute.name != "channels_last") attributes.add(attribute);
  }
  if (!composer.attributes().flag("channels_last"))
    return composer.add(op_type, {image}, attributes);
  const size_t rank = std::max<size_t>(composer.inputs().rank(0), 3);
  image = composer.add("Transpose", {image}, {{"perm", to_channels_first(rank)}});
  return composer.add("Transpose", {composer.add(op_type, {image}, attributes)},
                      {{"perm", to_channels_last(rank)}});
}

}  // namespace

void register_quantized_composites(Registry& registry) {
  const auto add = [&](const OperatorName& name, const std::function<Value*(Composer&)>& result) {
    registry.add_composite(name, [=](Composer& composer) { return std::vector{result(composer)}; });
  };
  add("QLinearMatMul", linear_matmul);
  add("QLinearConv", linear_convolution);

  add({kMicrosoftDomain, "QGemm", 5, 9}, quantized_gemm);
  add({kMicrosoftDomain, "MatMulIntegerToFloat", 4, 7}, matmul_integer_to_float);
  add({kMicrosoftDomain, "DynamicQuantizeMatMul", 3, 5}, dynamic_quantize_matmul);
  add({kMicrosoftDomain, "QLinearWhere", 9, 9}, linear_where);
  add({kMicrosoftDomain, "QLinearConcat", 5, std::numeric_limits<size_t>::max()}, linear_concat);
  for (const std::string op_type : {"QuantizeLinear", "DequantizeLinear"}) {
    add({kMicrosoftDomain, op_type, 2, 3}, [=](Composer& composer) {
      return composer.add(op_type, {composer.input(0), composer.input(1), composer.input(2)},
                          composer.attributes());
    });
  }
  for (const std::string op_type : {"Add", "Mul"}) {
    add({kMicrosoftDomain, "QLinear" + op_type, 2, 8},
        [=](Composer& composer) { return linear_binary(composer, op_type); });
  }

  const auto add_unary = [&](const std::string& op_type,
                             const std::function<Value*(Composer&, Value*)>& apply) {
    add({kMicrosoftDomain, "QLinear" + op_type, 2, 5}, [=](Composer& composer) {
      if (!composer.input(3))
        fail(ErrorCode::InvalidModel, "it lacks its result's scale; export the model again");
      return quantize(composer, apply(composer, dequantize(composer, 0)), 3);
    });
  };
  add_unary("Softmax", softmax);
  add_unary("ReduceMean", reduce_mean);
  for (const std::string op_type : {"Sigmoid", "LeakyRelu"}) {
    add_unary(op_type, [=](Composer& composer, Value* input) {
      return composer.add(op_type, {input}, composer.attributes());
    });
  }
  for (const std::string op_type : {"AveragePool", "GlobalAveragePool"}) {
    add_unary(op_type,
              [=](Composer& composer, Value* input) { return pool(composer, op_type, input); });
  }
}

}  // namespace kerf::ops

// The operators with weights, each as a Convolution.

#include <array>
#include <utility>

#include "base/fail.h"
#include "ops/operands.h"
#include "ops/quantization/code_operators.h"
#include "ops/spatial/sliding_window.h"
#include "passes/match.h"
#include "providers/cpu/linear_codes.h"
#include "providers/xnnpack/convolution.h"
#include "tensor/convert.h"

namespace kerf::xnnpack {
namespace {

bool is_absent_or_constant(const Value* value) { return !value || is_constant(*value); }

WeightPtr constant_of(const Value* value) { return value ? value->facts.constant : nullptr; }

/// `count` numbers from a constant that has one or that many, or `absent` for null.
std::vector<float> per_channel(const Value* value, int64_t count, float absent) {
  std::vector<float> numbers =
      value ? to_vector<float>(value->facts.constant->values()) : std::vector{absent};
  if (numbers.size() == 1) numbers = std::vector(count, numbers[0]);
  return numbers;
}

/// Whether a DequantizeLinear has one scale, or one for each position on this axis.
bool scales_along(const Node& node, std::optional<size_t> axis) {
  if (node.attributes.integer("block_size", 0) != 0 || !match::is_float32(node.input(1)))
    return false;
  return cpu::has_one_element(node.input(1)) ||
         resolve_axis(node.attributes.integer("axis", 1), node.input(0)->facts.dims->size()) ==
             axis;
}

void set_weights(Convolution& layer, const Value* weights, std::optional<size_t> output_axis) {
  layer.floats = weights->facts.constant;
  const Node* source = match::producer(weights, "DequantizeLinear");
  if (!source || !ops::is_byte_code(source->input(0)->facts.type) ||
      !scales_along(*source, output_axis))
    return;
  layer.codes = {constant_of(source->input(0)), per_channel(source->input(1), 1, 1),
                 constant_of(source->input(2))};
}

/// XNNPACK refuses such a padding, and on such a result it writes outside its buffers.
bool misfits_strides(const Node& node) {
  const Dims& result = *node.output()->facts.dims;
  Shape strides = node.attributes.integers("strides");
  Shape padding = node.attributes.integers("output_padding");
  strides.resize(result.size() - 2, 1);
  padding.resize(strides.size());
  for (size_t i = 0; i < strides.size(); ++i) {
    const Dim& size = result[i + 2];
    if (padding[i] >= strides[i] || (size.is_number() && size.number() < strides[i])) return true;
  }
  return false;
}

const char* convolution_objection(const Node& node) {
  if (node.input(0)->facts.dims->size() > 4) return "it has more than two spatial axes";
  if (node.is("ConvTranspose") && misfits_strides(node))
    return "its stride is larger than its result, or not larger than its output_padding";
  const size_t last = node.is("ConvInteger") ? 3 : 2;
  if (!is_constant(*node.input(1)) || !is_absent_or_constant(node.input(last)))
    return "its weights are not constant";
  return nullptr;
}

/// All but the weights and the bias.
Convolution convolution_of(const Node& node, Lowering& lowering) {
  const ops::SlidingWindow sliding(node.attributes);
  const auto image = ops::ImageDims::of(*node.input(0)->facts.dims, ops::ChannelOrder::First);
  const Shape kernel = sliding.kernel_of(*node.input(1)->facts.dims);
  const Shape filter = shape_of(node.input(1));
  Convolution layer{.image = lowering.image(node.input(0)),
                    .groups = node.attributes.integer("group", 1),
                    .is_transposed = node.is("ConvTranspose")};
  layer.window =
      layer.is_transposed ? sliding.resolve_spread(image, kernel) : sliding.resolve(image, kernel);
  layer.weight_shape = {layer.groups, filter[0] / layer.groups, filter[1],
                        static_cast<int64_t>(layer.window.taps())};
  layer.weight_order = layer.is_transposed ? Shape{0, 2, 3, 1} : Shape{0, 1, 3, 2};
  return layer;
}

Target image_target(const Value* value) {
  return fused_target(value, order_ending_in(1, value->facts.dims->size()));
}

void lower_convolution(const Node& node, Lowering& lowering) {
  Convolution layer = convolution_of(node, lowering);
  set_weights(layer, node.input(1), layer.is_transposed ? std::nullopt : std::optional<size_t>(0));
  layer.bias = per_channel(node.input(2), shape_of(node.output())[1], 0);
  add_convolution(lowering, layer, image_target(node.output()));
}

/// What makes floats of a ConvInteger's sums: a QLinearConv is spelled with an Add and a
/// DequantizeLinear, and dynamic quantization with a Cast.
struct SumEnding {
  const Node* addition = nullptr;
  /// Null if the sums are needed as they are.
  const Node* conversion = nullptr;
};

SumEnding ending_of(const Node& layer) {
  SumEnding ending;
  const Value* sums = layer.output();
  const Node* reader = match::only_reader(sums);
  if (reader && reader->is("Add")) {
    Dims column(sums->facts.dims->size() - 1, 1);
    column[0] = (*sums->facts.dims)[1];
    if (!is_constant(*reader->input(1)) || reader->input(1)->facts.dims != column) return {};
    ending.addition = reader;
    reader = match::only_reader(reader->output());
  }
  if (!reader || !match::is_float32(reader->output())) return {};
  const bool scales = reader->is("DequantizeLinear") && !reader->input(2) &&
                      is_constant(*reader->input(1)) && scales_along(*reader, 1);
  if (scales || reader->is("Cast")) ending.conversion = reader;
  return ending;
}

const char* integer_objection(const Node& node) {
  if (const char* objection = convolution_objection(node)) return objection;
  if (node.input(2) && !cpu::has_one_element(node.input(2)))
    return "its image has several zero points";
  return ending_of(node).conversion ? nullptr : "XNNPACK cannot give its exact sums";
}

void lower_integer_convolution(const Node& node, Lowering& lowering) {
  Convolution layer = convolution_of(node, lowering);
  const auto [addition, conversion] = ending_of(node);
  const int64_t channels = shape_of(node.output())[1];
  const Value* zero = node.input(2);
  const Tensor fixed_zero = constant_of(zero) ? zero->facts.constant->values() : Tensor();
  const ElementType type = node.input(0)->facts.type;
  const auto as_integers = [&](Operand codes) {
    codes.coding.scale = 1;
    codes.coding.zero =
        ops::coding_of(type, 1, static_cast<const uint8_t*>(fixed_zero.data())).zero;
    return codes;
  };
  layer.image = as_integers(layer.image);
  if (zero && !constant_of(zero)) {
    // XNNPACK fixes zero points when it packs weights, so this layer computes on floats.
    Plan& plan = lowering.plan();
    const Operand centred = plan.allocate(Operand(), layer.image.shape, plain_order(4));
    const auto subtract = [&](xnn_subgraph_t subgraph) {
      return plan.api().xnn_define_subtract(subgraph, kernels::Bounds().low, kernels::Bounds().high,
                                            0, 1, 2, 0);
    };
    if (!plan.try_node({lowering.floats(layer.image),
                        lowering.floats(as_integers(lowering.get(zero))).viewed({1}), centred},
                       subtract))
      fail(ErrorCode::Unsupported, "XNNPACK refuses its zero point");
    layer.image = centred;
  }
  layer.codes = {constant_of(node.input(1)), per_channel(conversion->input(1), channels, 1),
                 constant_of(node.input(3))};
  layer.bias = per_channel(addition ? addition->input(1) : nullptr, channels, 0);
  for (int64_t i = 0; i < channels; ++i) layer.bias[i] *= layer.codes->scales[i];
  add_convolution(lowering, layer, image_target(conversion->output()));
}

bool is_constant_row(const Value& value) {
  const Dims& dims = *value.facts.dims;
  return is_constant(value) && (dims.empty() || product(dims) == dims.back());
}

const char* product_objection(const Node& node) {
  if (!is_constant(*node.input(1)) || !node.input(1)->facts.has_rank(2))
    return "its second input is no constant matrix";
  if (node.attributes.real("alpha", 1) != 1) return "its alpha is not 1";
  return node.input(2) && !is_constant_row(*node.input(2)) ? "its bias is no constant row"
                                                           : nullptr;
}

void lower_product(const Node& node, Lowering& lowering) {
  const Shape matrix = shape_of(node.input(1));
  const size_t output_axis = node.attributes.flag("transB") ? 0 : 1;
  const int64_t depth = matrix[1 - output_axis];
  Shape order = plain_order(node.input(0)->facts.dims->size());
  if (node.attributes.flag("transA") && order.size() > 1)
    std::swap(order[order.size() - 2], order.back());
  const Operand rows = lowering.arranged(node.input(0), order);
  const int64_t count = static_cast<int64_t>(rows.size()) / depth;
  Convolution layer{.image = rows.viewed({1, 1, count, depth}),
                    .window = {.width = {.input = count, .output = count}},
                    .weight_shape = matrix,
                    .weight_order = order_ending_in(1 - output_axis, 2),
                    .bias = per_channel(node.input(2), matrix[output_axis], 0)};
  for (float& bias : layer.bias) bias *= node.attributes.real("beta", 1);
  set_weights(layer, node.input(1), output_axis);
  add_convolution(lowering, layer,
                  fused_target(node.output(), plain_order(node.output()->facts.dims->size())));
}

constexpr auto kLayerRules = std::to_array<Rule>({
    {"Conv ConvTranspose", convolution_objection, lower_convolution},
    {"ConvInteger", integer_objection, lower_integer_convolution},
    {"Gemm MatMul", product_objection, lower_product},
});

}  // namespace

std::span<const Rule> layer_rules() { return kLayerRules; }

bool finishes_integer_layer(const Node& node) {
  const Node* addition = match::producer(node.input(0), "Add");
  const Node* layer = match::producer((addition ? addition : &node)->input(0), "ConvInteger");
  if (!layer || !layer->input(0)->facts.dims || !layer->output()->facts.dims ||
      integer_objection(*layer))
    return false;
  const SumEnding ending = ending_of(*layer);
  return &node == ending.addition || &node == ending.conversion;
}

}  // namespace kerf::xnnpack

#include <algorithm>
#include <cmath>

#include "ops/movement/transpose.h"
#include "passes/match.h"
#include "passes/recipes.h"
#include "transform/optimize/layer.h"
#include "transform/optimize/rules.h"

namespace kerf::rules {
namespace {

using Numbers = std::vector<float>;

/// From this opset on, a Gemm's first input may have any rank.
constexpr int64_t kOpsetWithStackedGemm = 29;

int64_t size_of(const WeightPtr& weight) { return static_cast<int64_t>(weight->size()); }

/// x * factor + addend, for each channel. A list is empty where there is nothing to do.
struct ChannelMap {
  Numbers factors = {};
  Numbers addends = {};
};

std::optional<ChannelMap> normalization_map(const Node& node, const Layer& layer) {
  if (node.outputs().size() > 1 || node.attributes.flag("training_mode") ||
      !node.attributes.flag("spatial", true) || layer.channel_axis() != 1)
    return {};
  enum Input : size_t { Scale, Shift, Mean, Variance };
  std::vector<Numbers> inputs;
  for (const Value* input : node.inputs().subspan(1)) {
    std::optional<Numbers> numbers = match::channel_numbers(input, 1, 0, layer.channels());
    if (!numbers) return {};
    inputs.push_back(*std::move(numbers));
  }
  const double epsilon = node.attributes.real("epsilon", 1e-5F);
  ChannelMap map;
  for (size_t i = 0; i < inputs[Scale].size(); ++i) {
    const double factor = inputs[Scale][i] / std::sqrt(inputs[Variance][i] + epsilon);
    map.factors.push_back(static_cast<float>(factor));
    map.addends.push_back(static_cast<float>(inputs[Shift][i] - inputs[Mean][i] * factor));
  }
  return map;
}

/// What the node does to its input `side`, which is the layer's result.
std::optional<ChannelMap> arithmetic_map(const Node& node, size_t side, const Layer& layer) {
  std::optional<Numbers> numbers = match::channel_numbers(node.input(1 - side), layer.rank(),
                                                          layer.channel_axis(), layer.channels());
  if (!numbers) return {};
  if (node.is("Add")) return ChannelMap{.addends = *numbers};
  if (node.is("Mul")) return ChannelMap{.factors = *numbers};
  if (side == 1 && node.is("Div")) return {};
  if (side == 1) return ChannelMap{Numbers(numbers->size(), -1), *numbers};
  for (float& number : *numbers) number = node.is("Div") ? 1 / number : -number;
  return node.is("Div") ? ChannelMap{.factors = *numbers} : ChannelMap{.addends = *numbers};
}

bool apply(const ChannelMap& map, Layer layer, const Node& node, Patch& patch) {
  const auto is_finite = [](float number) { return std::isfinite(number); };
  if (!std::ranges::all_of(map.factors, is_finite) || !std::ranges::all_of(map.addends, is_finite))
    return false;
  // A MatMul that is no Gemm has no other place for its bias than the Add that it has.
  if (map.factors.empty() && !layer.bias && layer.node().is("MatMul") && layer.rank() != 2)
    return false;
  if (!map.factors.empty()) {
    if (!layer.owns_weights()) return false;
    layer.scale(recipes::floats(map.factors));
  }
  if (!map.addends.empty()) layer.shift(recipes::floats(map.addends));
  layer.absorb(node, patch);
  return patch.replace_with(layer.build(patch));
}

/// The matrix by which a dense layer multiplies its input's rows, if it takes them as they are.
WeightPtr plain_matrix(const Layer& layer) {
  const Attributes& attributes = layer.node().attributes;
  if (attributes.flag("transA") || attributes.real("alpha", 1) != 1) return nullptr;
  return attributes.flag("transB") ? recipes::transposed(layer.weights) : layer.weights;
}

bool merge_dense_layers(Layer& first, const Layer& second) {
  const WeightPtr a = plain_matrix(first);
  const WeightPtr b = plain_matrix(second);
  if (!a || !b) return false;
  first.weights = recipes::matrix_product(a, b);
  if (first.node().attributes.flag("transB")) first.weights = recipes::transposed(first.weights);
  if (first.bias) first.bias = recipes::matrix_product(first.bias, b);
  return true;
}

bool merge_convolutions(Layer& first, const Layer& second) {
  const Attributes& attributes = second.node().attributes;
  const Shape matrix_shape = {second.channels(), first.channels()};
  const bool is_pointwise =
      size_of(second.weights) == matrix_shape[0] * matrix_shape[1] &&
      std::ranges::none_of(attributes.integers("pads"), std::identity()) &&
      std::ranges::all_of(attributes.integers("strides"), [](int64_t step) { return step == 1; });
  if (!is_pointwise || attributes.integer("group", 1) != 1 ||
      first.node().attributes.integer("group", 1) != 1)
    return false;
  const WeightPtr matrix = recipes::reshaped(second.weights, matrix_shape);
  Shape shape = first.weights->shape();
  const WeightPtr rows =
      recipes::reshaped(first.weights, {shape[0], size_of(first.weights) / shape[0]});
  shape[0] = second.channels();
  first.weights = recipes::reshaped(recipes::matrix_product(matrix, rows), shape);
  if (first.bias) first.bias = recipes::matrix_product(matrix, first.bias);
  return true;
}

/// Whether broadcasting makes `addend` a matrix of these sizes, and leaves them as they are.
bool broadcasts_to(const Value* addend, const Dims& matrix) {
  const std::optional<Dims>& dims = addend->facts.dims;
  return dims && dims->size() <= matrix.size() &&
         std::equal(dims->rbegin(), dims->rend(), matrix.rbegin(),
                    [](const Dim& size, const Dim& wanted) { return size == 1 || size == wanted; });
}

}  // namespace

bool fold_channel_map(const Node& node, Patch& patch) {
  const bool normalizes = node.is("BatchNormalization");
  if (!normalizes && !node.is("Add") && !node.is("Sub") && !node.is("Mul") && !node.is("Div"))
    return false;
  const size_t side = normalizes || node.input(1)->facts.constant ? 0 : 1;
  if (!node.input(1 - side)->facts.constant) return false;
  const std::optional<Layer> layer = Layer::giving(node.input(side));
  if (!layer) return false;
  const std::optional<ChannelMap> map =
      normalizes ? normalization_map(node, *layer) : arithmetic_map(node, side, *layer);
  return map && apply(*map, *layer, node, patch);
}

bool fold_input_scale(const Node& node, Patch& patch) {
  if (!node.is("Conv") && !node.is("ConvTranspose") && !node.is("Gemm") && !node.is("MatMul"))
    return false;
  const std::optional<match::Scaled> scaled = match::scaled(node.input(0));
  std::optional<Layer> layer = scaled ? Layer::giving(node.output()) : std::nullopt;
  if (!scaled || !layer || !layer->owns_weights()) return false;
  const auto factor = static_cast<float>(scaled->factor);
  if (!std::isnormal(factor)) return false;
  layer->input = scaled->value;
  layer->weights = recipes::multiply(layer->weights, recipes::scalar(factor));
  patch.absorb(node.input(0)->producer());
  return patch.replace_with(layer->build(patch));
}

bool merge_layers(const Node& node, Patch& patch) {
  if (!node.is("Conv") && !node.is("Gemm") && !node.is("MatMul")) return false;
  std::optional<Layer> first = Layer::giving(node.input(0));
  const std::optional<Layer> second = first ? Layer::giving(node.output()) : std::nullopt;
  if (!first || !second || !first->owns_weights() || !second->owns_weights()) return false;
  // Two thin layers that stand for a wide one are meant to be two.
  const int64_t merged_size = size_of(first->weights) / first->channels() * second->channels();
  if (merged_size > size_of(first->weights) + size_of(second->weights)) return false;
  const bool is_merged = node.is("Conv")
                             ? first->node().is("Conv") && merge_convolutions(*first, *second)
                             : first->is_dense() && merge_dense_layers(*first, *second);
  if (!is_merged) return false;
  if (second->bias) first->shift(second->bias);
  first->absorb(node, patch);
  return patch.replace_with(first->build(patch));
}

bool form_gemm(const Node& node, Patch& patch) {
  if (!node.is("Add")) return false;
  const ElementType type = node.output()->facts.type;
  if (type != ElementType::Float32 && type != ElementType::Float64 && type != ElementType::Float16)
    return false;
  return match::either_order(&node, [&](const Value* product, Value* addend) {
    Node* multiply = product->producer();
    if (!multiply || (!multiply->is("MatMul") && !multiply->is("Gemm")) || multiply->input(2) ||
        product->uses().size() != 1 || !product->facts.dims ||
        !multiply->input(0)->facts.has_rank(2) || !multiply->input(1)->facts.has_rank(2) ||
        multiply->attributes.real("beta", 1) != 1 || !broadcasts_to(addend, *product->facts.dims))
      return false;
    Operation gemm = *multiply;
    gemm.op_type = "Gemm";
    patch.absorb(multiply);
    return patch.replace_with(patch.add(gemm, {multiply->input(0), multiply->input(1), addend}));
  });
}

bool fold_transposes_into_gemm(const Node& node, Patch& patch) {
  if (!node.is("Gemm")) return false;
  for (const size_t side : {0, 1}) {
    const Node* transpose = match::producer(node.input(side), "Transpose");
    const bool is_matrix =
        node.opset < kOpsetWithStackedGemm || node.input(side)->facts.has_rank(2);
    if (!transpose || !is_matrix || ops::permutation_of(transpose->attributes, 2) != Shape{1, 0})
      continue;
    const std::string flag = side == 0 ? "transA" : "transB";
    std::vector<Value*> inputs(node.inputs().begin(), node.inputs().end());
    inputs[side] = transpose->input(0);
    return patch.replace_with(
        patch.add(with_attribute(node, {flag, int64_t{!node.attributes.flag(flag)}}), inputs));
  }
  return false;
}

}  // namespace kerf::rules

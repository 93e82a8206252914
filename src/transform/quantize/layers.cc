#include "transform/quantize/layers.h"

#include <algorithm>

#include "passes/match.h"
#include "tensor/types.h"

namespace kerf::quantizer {
namespace {

/// Smaller tables save little, and narrower ones hold coordinates or the like.
constexpr size_t kSmallestTable = 4096;
constexpr int64_t kShortestRow = 16;

/// What a DequantizeLinear gives is no such weight, even where its values are known.
bool is_float_weight(const Value* value) {
  if (!value || !value->facts.constant || match::producer(value, "DequantizeLinear")) return false;
  const Weight& weight = *value->facts.constant;
  return is_floating(weight.type()) && weight.size() > 0 && weight.shape().size() > 1;
}

std::optional<Layer> table_of(const Node& gather) {
  const Value* table = gather.input(0);
  if (!is_float_weight(table) || !table->facts.has_rank(2)) return {};
  const Weight& weight = *table->facts.constant;
  if (gather.attributes.integer("axis", 0) % 2 != 0 || weight.type() == ElementType::Float64 ||
      weight.size() < kSmallestTable || weight.shape()[1] < kShortestRow) {
    return {};
  }
  const auto looks_up = [](const Use& use) { return use.node->is("Gather"); };
  // A table that is multiplied too has the same codes for both.
  return Layer{.weights = table, .sums_pairs = !std::ranges::all_of(table->uses(), looks_up)};
}

}  // namespace

std::optional<Layer> Layer::of(const Node& node) {
  if (node.is("Gather")) return table_of(node);
  if (!is_linear(node) || node.attributes.flag("transA")) return {};
  Layer layer{.data = node.input(0), .weights = node.input(1)};
  if (!node.is("Conv")) {
    layer.axis = node.attributes.flag("transB") ? 0 : 1;
    // `optimize` leaves the Transpose of a shared matrix, as where a table also scores the words.
    const Node* transpose = match::producer(layer.weights, "Transpose");
    if (transpose && node.is("MatMul") && transpose->attributes.integers("perm") != Shape{0, 1}) {
      layer.weights = transpose->input(0);
      layer.axis = 0;
    }
    if (!layer.weights->facts.has_rank(2)) return {};
  }
  if (!is_float_weight(layer.weights) || !match::is_float32(layer.weights)) return {};
  const bool is_depthwise = node.attributes.integer("group", 1) == layer.channels() &&
                            layer.channels() > 1 && layer.weights->facts.constant->shape()[1] == 1;
  layer.sums_pairs = !is_depthwise;
  return layer;
}

bool is_linear(const Node& node) { return match::is_among(node, "Conv Gemm MatMul"); }

bool has_float_weights(const Node& node) {
  return (is_linear(node) || match::is_among(node, "ConvTranspose Einsum GRU LSTM RNN")) &&
         std::ranges::any_of(node.inputs(), is_float_weight);
}

}  // namespace kerf::quantizer

#include "transform/optimize/layer.h"

#include "passes/match.h"
#include "passes/recipes.h"
#include "transform/optimize/rules.h"

namespace kerf::rules {

std::optional<Layer> Layer::giving(const Value* result) {
  Node* add = match::producer(result, "Add");
  if (!add) return of(result ? result->producer() : nullptr);
  std::optional<Layer> layer;
  const bool is_found = match::either_order(add, [&](const Value* product, const Value* bias) {
    layer = of(match::producer(product, "MatMul"));
    return layer && layer->take_bias(bias);
  });
  if (!layer || !is_found) return {};
  layer->bias_add_ = add;
  return layer;
}

std::optional<Layer> Layer::of(Node* node) {
  if (!node || node->outputs().size() != 1 || !match::is_float32(node->output()) ||
      !node->output()->facts.dims || !match::is_float32(node->input(1)))
    return {};
  Layer layer(*node);
  layer.rank_ = node->output()->facts.dims.value().size();
  layer.weights = node->input(1)->facts.constant;
  if (!layer.weights || layer.weights->size() == 0 || !layer.find_channels()) return {};
  if (node->input(2) && !layer.take_bias(node->input(2))) return {};
  if (node->is("Gemm") && node->attributes.real("beta", 1) != 1) {
    const WeightPtr beta = recipes::scalar(node->attributes.real("beta", 1));
    if (layer.bias) layer.bias = recipes::multiply(layer.bias, beta);
    layer.operation = with_attribute(layer.operation, {"beta", 1.0F});
  }
  return layer;
}

bool Layer::find_channels() {
  const Shape& shape = weights->shape();
  const auto size = static_cast<int64_t>(weights->size());
  const bool is_normalization =
      node_->is("InstanceNormalization") ||
      (node_->is("BatchNormalization") && !node_->attributes.flag("training_mode"));
  if (rank_ < 2 && !node_->is("MatMul")) return false;
  if (node_->is("Conv") || (is_normalization && shape.size() == 1) ||
      (node_->is("Gemm") && node_->attributes.flag("transB"))) {
    by_channel_ = {1, 1, shape[0], size / shape[0]};
  } else if (node_->is("ConvTranspose")) {
    const int64_t groups = node_->attributes.integer("group", 1);
    by_channel_ = {groups, shape[0] / groups, shape[1], size / shape[0] / shape[1]};
  } else if (is_dense() && shape.size() == 2) {
    by_channel_ = {1, shape[0], shape[1], 1};
  } else {
    return false;
  }
  channels_ = by_channel_[0] * by_channel_[2];
  return true;
}

bool Layer::take_bias(const Value* value) {
  const auto numbers = is_dense() ? match::channel_numbers(value, rank_, channel_axis(), channels_)
                                  : match::channel_numbers(value, 1, 0, channels_);
  if (numbers) bias = recipes::floats(*numbers);
  return numbers.has_value();
}

bool Layer::owns_weights() const {
  // A normalization's scale is no larger than what is folded into it.
  return weights->shape().size() == 1 || bytes_freed(node_->input(1)) > 0;
}

void Layer::scale(const WeightPtr& factors) {
  const WeightPtr spread = recipes::reshaped(factors, {by_channel_[0], 1, by_channel_[2], 1});
  weights = recipes::reshaped(recipes::multiply(recipes::reshaped(weights, by_channel_), spread),
                              weights->shape());
  if (bias) bias = recipes::multiply(bias, factors);
}

void Layer::shift(const WeightPtr& addends) { bias = bias ? recipes::add(bias, addends) : addends; }

void Layer::absorb(const Node& root, Patch& patch) const {
  for (Node* node : {node_, bias_add_}) {
    if (node && node != &root) patch.absorb(node);
  }
}

Value* Layer::build(Patch& patch) const {
  Value* const old_weights = node_->input(1);
  std::vector<Value*> inputs = {
      input, weights == old_weights->facts.constant ? old_weights : patch.constant(weights)};
  if (!bias) return patch.add(operation, inputs);
  if (operation.op_type == "MatMul" && rank_ != 2) {
    Value* product = patch.add(operation, inputs);
    return patch.add(bias_add_ ? Operation(*bias_add_) : Operation{"Add"},
                     {product, patch.constant(bias)});
  }
  inputs.push_back(patch.constant(bias));
  for (size_t i = inputs.size(); i < node_->inputs().size(); ++i) inputs.push_back(node_->input(i));
  Operation with_bias = operation;
  if (operation.op_type == "MatMul") with_bias.op_type = "Gemm";
  return patch.add(with_bias, inputs);
}

}  // namespace kerf::rules

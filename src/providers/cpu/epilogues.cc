#include "providers/cpu/epilogues.h"

#include <algorithm>
#include <array>

#include "ops/bound_operator.h"
#include "ops/linear/dense_layer.h"
#include "passes/match.h"
#include "passes/rewrite.h"
#include "providers/cpu/integer_layers.h"
#include "providers/cpu/lowered.h"
#include "providers/cpu/quantized.h"

namespace kerf::cpu {
namespace {

using ops::FusableLayer;
using ops::Fusion;

/// The fusable layer that computes a value of float32, if one does.
class Layer {
 public:
  explicit Layer(const Value* value)
      : node_(match::is_float32(value) ? value->producer() : nullptr),
        op_(node_ ? dynamic_cast<const FusableLayer*>(node_->lowered.get()) : nullptr) {}

  explicit operator bool() const { return op_ != nullptr; }
  bool has_input(size_t input) const { return node_->input(input) != nullptr; }
  bool has_activation() const {
    return fusion().activation.kind != kernels::Activation::Kind::None;
  }
  const Fusion& fusion() const { return op_->fusion(); }

  /// Replaces the matched node by this layer, with another epilogue and perhaps one more input.
  bool extend(Patch& patch, const Fusion& fusion, size_t input = 0, Value* value = nullptr) const {
    std::vector<Value*> inputs(node_->inputs().begin(), node_->inputs().end());
    inputs.resize(std::max(inputs.size(), FusableLayer::kResidual + 1));
    if (value) inputs[input] = value;
    patch.absorb(node_);
    return patch.replace_with(patch.add(lowered(node_->op_type, op_->with(fusion)), inputs));
  }

 private:
  Node* node_;
  const FusableLayer* op_;
};

/// Makes a fusable layer of a MatMul or a Gemm by a weight.
bool lower_dense(const Node& node, Patch& patch) {
  if (!(node.is("MatMul") || node.is("Gemm")) || !match::is_float32(node.output())) return false;
  const Facts& weights = node.input(1)->facts;
  Value* bias = node.input(2);
  if (!weights.constant || !weights.has_rank(2) || !node.input(0)->facts.dims ||
      !match::is_plain_product(node) || (bias && !match::is_row_constant(bias, node.output()))) {
    return false;
  }
  return patch.replace_with(
      patch.add(lowered(node.op_type, ops::dense_layer(node.attributes.flag("transB"))),
                {node.input(0), node.input(1), bias}));
}

bool fuse_bias(const Node& node, Patch& patch) {
  return node.is("Add") && match::either_order(&node, [&](const Value* sums, Value* bias) {
           const Layer layer(sums);
           return layer && !layer.has_input(FusableLayer::kBias) && !layer.has_activation() &&
                  match::is_row_constant(bias, sums) &&
                  layer.extend(patch, layer.fusion(), FusableLayer::kBias, bias);
         });
}

bool fuse_residual(const Node& node, Patch& patch) {
  return (node.is("Add") || node.is("Sum")) &&
         match::either_order(&node, [&](const Value* sums, Value* residual) {
           const Layer layer(sums);
           if (!layer || layer.has_input(FusableLayer::kResidual) || sums->uses().size() != 1 ||
               !sums->facts.dims || sums->facts.dims != residual->facts.dims) {
             return false;
           }
           return layer.extend(patch, {layer.fusion().activation, layer.has_activation()},
                               FusableLayer::kResidual, residual);
         });
}

bool fuse_activation(const Node& node, Patch& patch) {
  const Layer layer(node.input(0));
  if (!layer || layer.has_activation()) return false;
  const std::optional<kernels::Activation> activation =
      BoundOperator(node)->as_activation(Operands(input_facts(node)));
  return activation && layer.extend(patch, {*activation});
}

}  // namespace

void fuse_epilogues(Graph& graph) {
  if constexpr (kHasQuantization) {
    rewrite(graph, std::array{lower_dense, fuse_factor, fuse_bias, fuse_residual, fuse_activation,
                              fuse_quantization, fuse_lookup});
  } else {
    rewrite(graph, std::array{lower_dense, fuse_bias, fuse_residual, fuse_activation});
  }
}

}  // namespace kerf::cpu

#pragma once

#include <optional>

#include "passes/rewrite.h"

namespace kerf::rules {

/// A float32 layer whose result has channels, each linear in its own part of constant weights and
/// shifted by its own bias: a convolution, a matrix product, or a normalization with its scale.
/// Rules change the weights and the bias, and then build it anew.
class Layer {
 public:
  /// The layer that gives `result`. A MatMul takes in the Add of a bias after it.
  static std::optional<Layer> giving(const Value* result);

  const Node& node() const { return *node_; }
  /// Whether it multiplies rows by a matrix.
  bool is_dense() const { return node_->is("MatMul") || node_->is("Gemm"); }
  int64_t channels() const { return channels_; }
  /// The rank of the result, and the axis of the channels there.
  size_t rank() const { return rank_; }
  size_t channel_axis() const { return is_dense() ? rank_ - 1 : 1; }
  /// Whether new weights take the place of these in the file, as opposed to joining them.
  bool owns_weights() const;

  /// Multiplies each channel of the result by its element of `factors`.
  void scale(const WeightPtr& factors);
  /// Adds its element of `addends` to each channel of the result.
  void shift(const WeightPtr& addends);

  /// Absorbs its nodes, but for `root`, which the patch replaces anyway.
  void absorb(const Node& root, Patch& patch) const;
  /// Adds the layer as it is now, and returns its result.
  Value* build(Patch& patch) const;

  Operation operation;
  Value* input = nullptr;
  WeightPtr weights;
  /// Of rank 1, or null.
  WeightPtr bias;

 private:
  explicit Layer(Node& node) : operation(node), input(node.input(0)), node_(&node) {}

  static std::optional<Layer> of(Node* node);
  bool find_channels();
  bool take_bias(const Value* value);

  Node* node_;
  Node* bias_add_ = nullptr;
  size_t rank_ = 0;
  int64_t channels_ = 0;
  /// The weights seen as [groups, any, channels of a group, any].
  Shape by_channel_;
};

}  // namespace kerf::rules

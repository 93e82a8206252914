#pragma once

#include "passes/rewrite.h"

/// The rules of `optimize` beyond those of the engine. Each writes standard ONNX in the opset of
/// the node that it matches, from 7 on.
namespace kerf::rules {

/// The operation under the name of a node that it replaces.
inline Operation named_as(const Node& node, Operation operation) {
  operation.name = node.name;
  return operation;
}

// constants.cc

/// The bytes by which the file shrinks when the one node that reads this value no longer does.
size_t bytes_freed(const Value* value);

/// Replaces a node whose results are the same in every run, if they take at most `allowance` bytes
/// more than the weights that become needless.
bool fold_within(size_t allowance, const Node& node, Patch& patch);

// no_ops.cc

/// Such as x * 1, a Tile by ones, or a Dropout that is not training.
bool remove_neutral(const Node& node, Patch& patch);
/// Such as Relu(Relu(x)), or Not(Not(x)).
bool remove_repeated_function(const Node& node, Patch& patch);

// views.cc

/// Gives a Reshape a constant in place of a shape that is computed from its input's.
bool fix_reshape_target(const Node& node, Patch& patch);
/// Makes one node, or none, of two that only change the shape.
bool merge_views(const Node& node, Patch& patch);
/// Makes a Gather keep its axis, in place of an Unsqueeze that puts it back.
bool merge_gather_and_unsqueeze(const Node& node, Patch& patch);

// chains.cc

bool merge_slices(const Node& node, Patch& patch);
/// Skips a Cast that loses nothing, before another.
bool merge_casts(const Node& node, Patch& patch);
/// Takes in the inputs of Concats on the same axis, and leaves out empty ones.
bool merge_concats(const Node& node, Patch& patch);
/// Removes a Concat that joins what a Split has just divided.
bool cancel_split(const Node& node, Patch& patch);
/// Makes one of two sums, or two products, with constants.
bool merge_constant_arithmetic(const Node& node, Patch& patch);

// linear.cc

/// Folds a BatchNormalization, or arithmetic with one constant for each channel, into the weights
/// of the convolution, matrix product or normalization before it.
bool fold_channel_map(const Node& node, Patch& patch);
/// Folds a product with one number into the weights of the layer after it.
bool fold_input_scale(const Node& node, Patch& patch);
/// Makes one layer of two matrix products, or of a Conv and a 1x1 Conv, if it has no more weights.
bool merge_layers(const Node& node, Patch& patch);
/// Makes a Gemm of the product of two matrices and the Add after it.
bool form_gemm(const Node& node, Patch& patch);
bool fold_transposes_into_gemm(const Node& node, Patch& patch);

}  // namespace kerf::rules

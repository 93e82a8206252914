#pragma once

#include "passes/rewrite.h"

namespace kerf {

/// Applies the rules below, but leaves weights quantized. The graph stays standard ONNX, and its
/// facts must be seeded.
void simplify(Graph& graph);

/// Replaces a node whose results are the same in every run, unless they are much larger than what
/// they are made from.
bool fold_constants(const Node& node, Patch& patch);

/// Makes a Cast of a CastLike whose type is known.
bool resolve_cast_like(const Node& node, Patch& patch);

/// Removes a node whose output is its input.
bool remove_no_op(const Node& node, Patch& patch);

bool merge_transposes(const Node& node, Patch& patch);

/// Folds a BatchNormalization into the weights of the Conv before it.
bool fold_batch_normalization(const Node& node, Patch& patch);

/// The same for a Mul or an Add with one constant for each channel, as in a frozen normalization.
bool fold_channel_arithmetic(const Node& node, Patch& patch);

/// Folds a Pad into the padding of the Conv or the pooling after it.
bool fold_padding(const Node& node, Patch& patch);

}  // namespace kerf

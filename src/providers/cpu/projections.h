#pragma once

#include "passes/rewrite.h"

/// Rules about products with a weight, which prepare them for becoming dense layers.
namespace kerf::cpu {

/// Moves a Reshape of a product's rows in front of the product, where it often cancels another.
/// The product then meets the activation or the residual that follows.
bool reshape_before_projection(const Node& node, Patch& patch);

/// Folds a constant scale into the weights, if it parts a product from a residual.
bool fold_projection_scale(const Node& node, Patch& patch);

/// Makes one product of those that give a fused attention its queries, keys and values, if they
/// are small.
bool join_projections(const Node& node, Patch& patch);

}  // namespace kerf::cpu

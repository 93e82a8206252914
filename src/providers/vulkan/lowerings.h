#pragma once

#include "providers/vulkan/builder.h"

/// Each of these adds the work of a node that the provider has claimed, and binds its results. The
/// table in operators.cc gives the `code`, which is one of shaders/interface.h.
namespace kerf::vulkan {

using Lowering = void(Builder& builder, const Node& node, int code);

// lower_spatial.cc
Lowering lower_convolution, lower_transposed_convolution, lower_pooling;

// lower_linear.cc
Lowering lower_matrix_product, lower_gemm;

// lower_elementwise.cc
Lowering lower_formula, lower_function, lower_fold, lower_clip, lower_power, lower_greater,
    lower_where, lower_cast, lower_quantization;

// lower_lines.cc
Lowering lower_reduction, lower_softmax, lower_layer_normalization, lower_group_normalization;

// lower_movement.cc
Lowering lower_reshape, lower_permutation, lower_slice, lower_split, lower_expand, lower_tile,
    lower_concat;

// lower_resampling.cc
Lowering lower_resize, lower_pad, lower_gather, lower_local_response;

/// Binds a value to the elements of a view that may have another shape. It copies them only if
/// strides cannot express that.
void bind_reshaped(Builder& builder, const Value* value, const View& view);

}  // namespace kerf::vulkan

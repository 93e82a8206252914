#pragma once

#include "kernels/window.h"
#include "providers/vulkan/epilogue.h"
#include "providers/vulkan/filter.h"

/// Dispatches of the shaders that slide a window. Their images are views of [batch, channels,
/// height, width]. The channels of a result, and of a residual, must have the stride 1.
namespace kerf::vulkan {

struct ConvolutionTask {
  View result;
  View source;
  /// Unless the epilogue has none.
  View residual = {};
  Filter filter = {};
  /// Only their strides, dilations and first paddings count.
  kernels::WindowAxis y = {};
  kernels::WindowAxis x = {};
};

void convolve(Builder& builder, const ConvolutionTask& task, const Epilogue& epilogue);

void pool(Builder& builder, int variant, bool counts_padding, const View& result,
          const View& source, const kernels::Window& window);

/// The view, or else a copy of it, with the stride 1 along this axis.
View with_dense_axis(Builder& builder, const View& view, size_t axis);

/// How the result of a matrix product is divided among workgroups.
struct Tiling {
  int variant;
  int64_t groups;
};

Tiling choose_tiling(int64_t rows, int64_t columns, int64_t depth);

}  // namespace kerf::vulkan

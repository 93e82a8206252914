#pragma once

#include "providers/vulkan/builder.h"

namespace kerf::vulkan {

/// The weights of a convolution or a dense layer, and where each lies among a constant's elements.
struct Filter {
  struct Axis {
    int64_t size = 1;
    int64_t stride = 0;
  };

  WeightPtr weights;
  /// One number for each group and output, or null.
  WeightPtr bias;
  int64_t offset = 0;
  Axis groups = {};
  /// The channels of one group.
  Axis inputs = {};
  Axis outputs = {};
  /// The taps.
  Axis y = {};
  Axis x = {};

  bool is_depthwise() const { return inputs.size == 1 && outputs.size == 1; }
};

/// The filter in the layout that Convolution describes, in shaders/interface.h. A depthwise one
/// becomes a single group.
View pack_filter(Builder& builder, Filter filter);

}  // namespace kerf::vulkan

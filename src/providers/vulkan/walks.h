#pragma once

#include "ops/spatial/resampling.h"
#include "providers/vulkan/builder.h"

/// Dispatches of the shaders that take tensors of any rank and any strides.
namespace kerf::vulkan {

struct WalkAxis {
  int64_t size = 1;
  /// One for each binding.
  std::array<int64_t, kBindings> strides = {};
};

using WalkAxes = std::vector<WalkAxis>;

/// These axes of views that have one shape, with neighbours joined wherever all the strides allow.
WalkAxes merge_axes(std::span<const View> views, const Shape& axes);

/// What a shader does at each position of the outer axes of a walk.
struct WalkStep {
  Specialization specialization;
  /// Its last axes, as many as the shader expects.
  WalkAxes inner;
  /// Of the push constants.
  Function function = {};
  int64_t count = 0;
  /// The invocations that it takes.
  int64_t invocations = 0;
};

/// Adds one dispatch, or several if there are more axes than a Walk has.
void add_walk(Builder& builder, const WalkStep& step, std::span<const View> views, WalkAxes outer);

/// Adds result = function(operation(sources...)). The views are the result, and then the sources,
/// which are broadcast to it.
void combine(Builder& builder, int operation, std::initializer_list<View> views,
             const Function& function = {});

void copy(Builder& builder, const View& result, const View& source);
/// A copy without gaps.
View copy_in_order(Builder& builder, const View& source, const Shape& order);

/// Makes each position on an axis of the result a weighted sum of positions of the source.
void resample(Builder& builder, const View& result, const View& source, size_t axis,
              const ops::Samples& samples, float filler = 0);

}  // namespace kerf::vulkan

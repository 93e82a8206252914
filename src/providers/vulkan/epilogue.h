#pragma once

#include "kernels/formula.h"
#include "providers/vulkan/builder.h"

namespace kerf::vulkan {

/// What an element-wise node computes on the device, where all is float32, if a formula can say it.
std::optional<kernels::Formula> formula_on_device(const Node& node);

/// Absent unless the step is a function of one number that the shaders have.
std::optional<Function> function_of(const kernels::Formula::Step& step);

/// The element-wise nodes after a layer that its shader applies before it stores a result.
struct Epilogue {
  /// The last one's result, which the layer binds.
  const Value* value;
  Function function = {};
  /// It broadcasts to the value.
  const Value* residual = nullptr;
  int residual_place = kNoResidual;

  /// Each of these takes the value's only reader, if that is of its kind.
  void take_function(Builder& builder);
  void take_residual(Builder& builder);
  /// Returns the constant that it adds along the last axis, or null.
  const Value* take_bias(Builder& builder);

  /// A residual and a function, in either order.
  void take_all(Builder& builder);
};

}  // namespace kerf::vulkan

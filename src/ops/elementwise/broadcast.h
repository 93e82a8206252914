#pragma once

#include <functional>
#include <optional>

#include "base/function_ref.h"
#include "kernels/formula.h"
#include "ops/operator.h"
#include "tensor/shape.h"

namespace kerf::ops {

/// The shape that two broadcast to. Throws if they do not fit.
Dims broadcast_dims(const Dims& a, const Dims& b);

/// The shape that all the inputs broadcast to.
Dims broadcast_dims(const Operands& inputs);

/// Throws unless `dims` can be broadcast to `target` without making that larger.
void require_broadcastable(const Dims& dims, const Dims& target);

/// Traces the output's contents, if every input's are known and `element` has an answer for each
/// position. It gets the inputs' elements there.
void trace_elements(Inference& inference, FunctionRef<std::optional<Dim>(const Dims&)> element);

/// Computes `count` elements. A step is 1, or 0 for an operand that repeats.
using BinaryLoop = void (*)(const void* a, size_t a_step, const void* b, size_t b_step, void* out,
                            size_t count);

/// The loop that applies a stateless function object.
template <typename A, typename B, typename Out, typename Function>
void binary_loop(const void* a, size_t a_step, const void* b, size_t b_step, void* out,
                 size_t count) {
  for (size_t i = 0; i < count; ++i) {
    static_cast<Out*>(out)[i] = static_cast<Out>(
        Function()(static_cast<const A*>(a)[i * a_step], static_cast<const B*>(b)[i * b_step]));
  }
}

/// A kernel that broadcasts its inputs, and combines them from left to right.
Kernel broadcast_kernel(const Preparation& preparation, BinaryLoop loop);

/// A kernel that applies `function` to each element of the first input.
template <typename In, typename Out = In, typename Function>
Kernel map_kernel(const Preparation& preparation, Function function) {
  return [function, count = preparation.count(0)](const Buffers& buffers) {
    buffers.team().for_ranges(count, 4, [&](size_t begin, size_t end) {
      const In* in = buffers.in<In>(0);
      Out* out = buffers.out<Out>();
      for (size_t i = begin; i < end; ++i) out[i] = static_cast<Out>(function(in[i]));
    });
  };
}

/// The base of element-wise operators, which a provider may join into one pass over memory.
class ElementwiseOperator : public Operator {
 public:
  using Operator::Operator;

  /// What it computes if these inputs are float32, if a formula can say that.
  virtual std::optional<kernels::Formula> formula(const Operands& /*inputs*/) const {
    return std::nullopt;
  }
};

/// The base of operators whose output has the shape of their first input.
class UnaryOperator : public ElementwiseOperator {
 public:
  UnaryOperator()
      : ElementwiseOperator({.overwritable = {0}, .elementwise = true, .widens = true}) {}

  void infer(Inference& inference) const override { inference.output().dims = inference[0].dims; }
};

/// The base of operators that broadcast their inputs against each other.
class BroadcastOperator : public ElementwiseOperator {
 public:
  BroadcastOperator()
      : ElementwiseOperator({.overwritable = {0, 1}, .elementwise = true, .widens = true}) {}

  void infer(Inference& inference) const override {
    inference.output().dims = broadcast_dims(inference);
  }
};

}  // namespace kerf::ops

#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "kernels/activation.h"
#include "ops/operands.h"

namespace kerf {

/// A set of a node's inputs, by position.
class InputSet {
 public:
  constexpr InputSet(std::initializer_list<int> inputs = {}) {
    for (const int input : inputs) bits_ |= uint32_t{1} << input;
  }

  static constexpr InputSet first(size_t count) {
    InputSet set;
    set.leading_ = count;
    return set;
  }
  static constexpr InputSet all() { return first(SIZE_MAX); }

  constexpr bool contains(size_t input) const {
    return input < leading_ || (input < 32 && (bits_ >> input & 1) != 0);
  }

 private:
  uint32_t bits_ = 0;
  size_t leading_ = 0;
};

/// What passes and the planner may assume about an operator.
struct Traits {
  /// Inputs whose values decide the shapes, or the kernel. They are known when it is prepared.
  InputSet shaping = {};
  /// Inputs whose memory the output may take over, if they have the same size.
  InputSet overwritable = {};
  /// Inputs that the kernel copies as bytes, so that they need no alignment.
  InputSet unaligned = {};
  /// Inputs whose rows may lie apart, as in a part of a wider tensor. The same for the outputs.
  InputSet strided = {};
  bool strided_output = false;
  /// Each element of the output depends only on those at its position, after broadcasting.
  bool elementwise = false;
  /// The kernel is written for float32, and gets float16 and bfloat16 tensors widened.
  bool widens = false;
  /// The result follows from the input's shape alone.
  bool reads_only_shape = false;
  /// It has evaluate() in place of prepare(), since its outputs' shapes depend on the data, or
  /// since it makes strings or touches sequences. Kernels may only move strings, as they do any
  /// elements.
  bool data_dependent = false;
  /// Equal inputs may give different results, so it is never computed ahead of a run.
  bool random = false;
};

/// Where adjacent parts are cut out of a tensor. They are whole along every other axis.
struct Cut {
  size_t axis = 0;
  /// The position of the first part on that axis.
  size_t start = 0;
};

/// Computes a node's outputs. It allocates nothing, and keeps no state between runs, but for the
/// count of them that a random operator needs.
using Kernel = std::function<void(const Buffers&)>;

/// Runs a node's subgraph, which an attribute names, on its inputs. The runtime binds the captures.
using SubgraphRunner =
    FunctionRef<std::vector<Tensor>(std::string_view attribute, std::vector<Tensor> inputs)>;

/// One node's operator. The constructor reads the attributes, and is the only code that knows
/// how opsets differ. An Operator is immutable, so plans and threads share it.
class Operator {
 public:
  explicit Operator(Traits traits = {}) : traits_(traits) {}
  virtual ~Operator() = default;

  const Traits& traits() const { return traits_; }

  /// The shape rule, for symbolic and concrete sizes alike. It throws an Error on whatever the
  /// kernel could not compute safely, since it always runs before prepare().
  virtual void infer(Inference& inference) const = 0;

  /// Makes the kernel for one set of shapes. It is not called if all the outputs are empty.
  virtual Kernel prepare(Preparation& preparation) const;

  /// For a data-dependent operator: allocates and computes the outputs. infer() has accepted the
  /// inputs' types and shapes. An omitted input or output has the type Undefined.
  virtual std::vector<Tensor> evaluate(std::span<const Tensor> inputs) const;

  /// The same, for an operator that has subgraphs.
  virtual std::vector<Tensor> evaluate_with(std::span<const Tensor> inputs,
                                            SubgraphRunner /*run*/) const {
    return evaluate(inputs);
  }

  /// Whether the first output has the first input's bytes, so that the kernel can be left out.
  virtual bool is_view(const Operands& /*inputs*/) const { return false; }

  /// The axis along which it joins its inputs, if it does. Their producers may then write straight
  /// into the output, and the kernel skips what it finds in place.
  virtual std::optional<size_t> joined_axis(const Operands& /*inputs*/) const {
    return std::nullopt;
  }

  /// Where its outputs lie in its first input, if they are adjacent parts of that. Their readers
  /// may then read them there, and the kernel skips what it finds in place.
  virtual std::optional<Cut> as_cut(const Operands& /*inputs*/) const { return std::nullopt; }

  /// The function that it applies to its first input, if an epilogue can apply it instead.
  virtual std::optional<kernels::Activation> as_activation(const Operands& /*inputs*/) const {
    return std::nullopt;
  }

  /// Floating-point operations per element of the first output; a multiply-add is two.
  virtual double flops_per_output(const Operands& /*inputs*/) const {
    return traits_.widens ? 1 : 0;
  }

 private:
  Traits traits_;
};

using OperatorPtr = std::shared_ptr<const Operator>;

/// The kernel that copies the first input's bytes to the first output, unless they are in place.
Kernel copy_kernel(const Preparation& preparation);

}  // namespace kerf

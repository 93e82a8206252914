#pragma once

#include "kernels/codes.h"
#include "ops/operator.h"

/// Operators on tensors of 8-bit codes that have one scale and one zero point.
namespace kerf::ops {

inline bool is_byte_code(ElementType type) {
  return type == ElementType::UInt8 || type == ElementType::Int8;
}

inline uint8_t flip_of(ElementType type) {
  return type == ElementType::Int8 ? kernels::kSignBit : 0;
}

/// `zero` is null for a zero point of 0.
inline kernels::Coding coding_of(ElementType type, float scale, const uint8_t* zero) {
  return {.scale = scale,
          .zero = static_cast<uint8_t>((zero ? *zero : 0) ^ flip_of(type)),
          .flip = flip_of(type)};
}

/// The codes that a fused operator gives.
struct CodeResult {
  ElementType type;
  /// Its scale is positive.
  kernels::Coding coding;
};

/// What a table makes of each code.
struct Lookup {
  ElementType type;
  kernels::CodeTable table;
};

OperatorPtr lookup_operator(const Lookup& lookup);
/// Null unless the operator, which may be null, is such a one.
const Lookup* lookup_of(const Operator* op);

/// Adds two tensors of one shape.
OperatorPtr code_addition(const kernels::CodeSum& sum, ElementType type);

/// Shares out the elements of an element-wise kernel, whose operands may have their rows apart.
class RowSweep {
 public:
  /// The first `inputs` are shaped like the output.
  RowSweep(const Preparation& preparation, size_t inputs);

  /// A part of every operand.
  struct Part {
    const RowSweep& sweep;
    const Buffers& buffers;
    size_t row;
    size_t column;
    kernels::Extent extent;

    template <typename T>
    kernels::Pixels<const T> in(size_t input) const {
      const size_t stride = sweep.strides_[input];
      return {buffers.in<T>(input) + row * stride + column, stride};
    }

    template <typename T>
    kernels::Pixels<T> out() const {
      const size_t stride = sweep.strides_.back();
      return {buffers.out<T>() + row * stride + column, stride};
    }
  };

  void run(const Buffers& buffers, FunctionRef<void(const Part&)> visit) const;

 private:
  kernels::Extent extent_{};
  /// Of each input, and then of the output.
  std::vector<size_t> strides_;
};

}  // namespace kerf::ops

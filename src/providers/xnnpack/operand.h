#pragma once

#include "kerf/tensor.h"
#include "kernels/codes.h"

namespace kerf::xnnpack {

/// A tensor inside a piece: a strided view of one of its plan's buffers.
///
/// An *order* lists a tensor's axes as they lie in memory, from the outermost on.
struct Operand {
  // Out of line, since these are copied in many places.
  Operand();
  Operand(const Operand& other);
  Operand& operator=(const Operand& other);
  ~Operand();

  size_t buffer = 0;
  /// This and the strides count elements.
  int64_t offset = 0;
  Shape shape;
  Shape strides;
  /// Float32 or codes, but for narrower floats that enter or leave. Codes may be stored with the
  /// other sign than their value has.
  ElementType type = ElementType::Float32;
  /// What codes stand for.
  kernels::Coding coding;

  bool is_coded() const { return type == ElementType::Int8 || type == ElementType::UInt8; }
  size_t size() const;

  /// The order that its strides are nearest to.
  Shape order() const;
  bool is_dense_in(const Shape& axes) const;

  /// The view whose axis i is this one's `axes[i]`.
  Operand transposed(const Shape& axes) const;
  /// The same memory, which must be dense, as a tensor of this shape and order.
  Operand viewed(const Shape& sizes, const Shape& axes) const;
  Operand viewed(const Shape& sizes) const;
  /// With leading axes of size 1.
  Operand with_rank(size_t rank) const;
  Operand part(size_t axis, int64_t start, int64_t length) const;
};

/// 0, 1, 2...
Shape plain_order(size_t rank);
/// The same with one axis moved to the end.
Shape order_ending_in(size_t axis, size_t rank);
Shape in_order(const Shape& items, const Shape& order);

}  // namespace kerf::xnnpack

#pragma once

#include <functional>

#include "ops/operator.h"

namespace kerf::ops {

/// An input that a kernel reads in a layout of its own. A weight is packed once, by the store;
/// anything else is packed into scratch in every run.
class PackedInput {
 public:
  /// It is kept, as a Layout's is.
  template <typename Element>
  using Pack = std::function<void(const void* source, Element* packed)>;

  /// The type in which a float32 input can be had: narrower, if it is a large weight that was
  /// widened.
  static ElementType narrowest_type(const Operands& inputs, size_t input);

  PackedInput(Preparation& preparation, size_t input, const std::string& layout, size_t floats,
              Pack<float> pack);
  /// For `count` elements of the narrowest_type() or of Float32, which `pack` gets and gives.
  PackedInput(Preparation& preparation, size_t input, const std::string& layout, ElementType type,
              size_t count, Pack<void> pack);

  template <typename Element = float>
  const Element* get(const Buffers& buffers) const {
    return static_cast<const Element*>(address(buffers));
  }

 private:
  const void* address(const Buffers& buffers) const;

  size_t input_;
  WeightHandle weight_;
  /// Null for a weight.
  Pack<void> pack_;
  size_t scratch_ = 0;
};

}  // namespace kerf::ops

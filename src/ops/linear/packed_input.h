#pragma once

#include <functional>

#include "ops/operator.h"

namespace kerf::ops {

/// An input that a kernel reads in a layout of its own. A weight is packed once, by the store;
/// anything else is packed into scratch in every run.
class PackedInput {
 public:
  /// It is kept, as a Layout's is.
  using Pack = std::function<void(const void* source, float* packed)>;

  PackedInput(Preparation& preparation, size_t input, const std::string& layout, size_t floats,
              Pack pack);

  const float* get(const Buffers& buffers) const;

 private:
  size_t input_;
  WeightHandle weight_;
  /// Null for a weight.
  Pack pack_;
  size_t scratch_ = 0;
};

}  // namespace kerf::ops

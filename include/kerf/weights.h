#pragma once

#include <memory>
#include <vector>

#include "kerf/pipeline.h"

namespace kerf {

struct ListedWeight;

/// Every weight of a model: initializers, Constant nodes and tensors among attributes, in subgraphs
/// and functions too. None is read until it is asked for, and they keep their files mapped.
class KERF_API Weights {
 public:
  explicit Weights(const Pipeline& model);

  /// The number of weights. An index must be below it, or the call throws.
  size_t size() const;
  const WeightInfo& info(size_t index) const;

  /// The elements where they lie, read-only. Unlike those of other tensors, they may be unaligned.
  /// They are decoded only if the file does not hold them as an array: strings, sparse weights,
  /// types of under 8 bits, and protobuf's lists of integers.
  Tensor view(size_t index) const;

 private:
  const ListedWeight& at(size_t index) const;

  std::shared_ptr<const std::vector<ListedWeight>> list_;
};

}  // namespace kerf

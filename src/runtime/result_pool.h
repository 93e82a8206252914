#pragma once

#include <memory>

#include "kerf/tensor.h"

namespace kerf {

/// Makes the tensors that outlive a segment, on the memory of earlier ones that have been dropped.
///
/// The heap gives large blocks back to the system, and faulting their pages in again can take
/// longer than computing what goes into them. Any thread may drop a tensor, even after the pool.
class ResultPool {
 public:
  /// Unless it `keeps`, the memory of a dropped result goes back to the system.
  explicit ResultPool(bool keeps) : keeps_(keeps) {}

  /// Lets the pool keep enough for results of this many bytes in all, twice over: a caller may
  /// hold on to one run's results during the next.
  void provide_for(size_t bytes);

  Tensor make(ElementType type, const Shape& shape);

 private:
  class Shelf;

  bool keeps_;
  /// Null until a result is large enough to need it.
  std::shared_ptr<Shelf> shelf_;
};

}  // namespace kerf

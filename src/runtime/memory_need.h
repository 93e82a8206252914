#pragma once

#include <cstddef>
#include <set>
#include <string>

#include "base/arithmetic.h"
#include "kerf/tensor.h"
#include "runtime/plan.h"

namespace kerf {

/// A tensor of a type and shape whose elements must not be read, for a dry run.
Tensor stand_in(ElementType type, Shape shape);
bool is_stand_in(const Tensor& tensor);

/// The bytes of its elements, or of its items' elements.
size_t memory_of(const Tensor& tensor);

/// The memory that a run takes, gathered from its plans.
class MemoryNeed {
 public:
  /// Counts a plan, during which tensors of `live_bytes` from earlier ones are kept.
  void add(const Plan& plan, size_t live_bytes);

  /// Records that the rest of the run has shapes that follow from data, and is not counted.
  void stop() { is_complete_ = false; }
  bool is_complete() const { return is_complete_; }

  /// Records that the weights and the arena so far are given back before the rest of the run.
  void drop_weights_and_arena();

  /// The most that the weights, the arena and the tensors take at once, if there is no budget.
  size_t peak_bytes() const { return peak_bytes_; }
  size_t arena_bytes() const { return arena_bytes_; }
  /// The most that the tensors outside the arena take at once, results included.
  size_t tensor_bytes() const { return tensor_bytes_; }
  /// Those two, and the most that one kernel's weights take while they are loaded for it.
  size_t working_bytes() const {
    return checked_add(checked_add(arena_bytes_, tensor_bytes_), window_bytes_);
  }

  /// The largest thing that has to be in memory whole, in words.
  const std::string& culprit() const { return culprit_; }

 private:
  void consider(size_t bytes, FunctionRef<std::string()> describe);

  /// What is in memory after the last plan.
  struct Held {
    std::set<std::shared_ptr<HeldWeight>> weights;
    size_t weight_bytes = 0;
    size_t arena_bytes = 0;
    size_t tensor_bytes = 0;
  };

  Held held_;
  size_t peak_bytes_ = 0;
  size_t arena_bytes_ = 0;
  size_t tensor_bytes_ = 0;
  size_t window_bytes_ = 0;
  size_t culprit_bytes_ = 0;
  std::string culprit_;
  bool is_complete_ = true;
};

}  // namespace kerf

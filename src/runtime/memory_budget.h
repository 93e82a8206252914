#pragma once

#include <cstddef>
#include <memory>
#include <set>

#include "runtime/memory_need.h"
#include "runtime/run_context.h"

namespace kerf {

/// Keeps a session within a number of bytes, by choosing the weights that stay in memory. Each of
/// the others is loaded for the kernel that reads it, and dropped afterwards. One run at a time may
/// use it.
class MemoryBudget {
 public:
  MemoryBudget(size_t bytes, FixedMemory fixed) : bytes_(bytes), fixed_(std::move(fixed)) {}

  /// The smallest budget in which a run can be made. It is a whole number of MiB.
  static size_t smallest_for(const MemoryNeed& need, const FixedMemory& fixed);
  size_t smallest_for(const MemoryNeed& need) const { return smallest_for(need, fixed_); }

  void set_bytes(size_t bytes) { bytes_ = bytes; }

  bool has_room(const MemoryNeed& need) const { return smallest_for(need) <= bytes_; }

  /// Throws, with the smallest budget that would do and what sets it, unless the run fits.
  void require_room(const MemoryNeed& need) const;

  /// Makes room for a plan, or throws likewise, and then loads the weights that can stay.
  void admit(const Plan& plan, size_t live_bytes, Arena& arena);

  /// Wraps a kernel so that it drops those of its weights that do not stay, and has the weights of
  /// the next read ahead.
  Kernel streaming(Kernel kernel, HeldWeights weights, HeldWeights next) const;

  /// Drops the weights that stay. Later plans choose theirs anew.
  void drop_all();

 private:
  /// Whether a weight of this size can stay, if need be in place of a much larger one.
  bool make_room_to_stay(size_t bytes);

  size_t bytes_;
  FixedMemory fixed_;
  /// The most that any plan has needed besides the weights that stay.
  size_t most_working_bytes_ = 0;
  std::set<std::shared_ptr<HeldWeight>> staying_;
  size_t staying_bytes_ = 0;
};

}  // namespace kerf

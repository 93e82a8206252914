#pragma once

#include <memory>
#include <span>
#include <vector>

#include "base/function_ref.h"
#include "base/thread_pool.h"
#include "kerf/profile.h"
#include "runtime/result_pool.h"

namespace kerf {

class MemoryNeed;

/// The memory of one run at a time. It grows to the largest plan that it has served.
class Arena {
 public:
  /// A frugal one keeps no memory for results.
  explicit Arena(bool is_frugal = false) : results_(!is_frugal) {}

  std::byte* reserve(size_t bytes);
  /// The most that has been reserved since the memory was last given back.
  size_t used_bytes() const { return used_; }
  void release();

  ResultPool& results() { return results_; }

  /// Further arenas, for subgraphs that run at the same time.
  std::span<Arena> branches(size_t count);

 private:
  std::shared_ptr<std::byte> memory_;
  size_t capacity_ = 0;
  size_t used_ = 0;
  ResultPool results_;
  std::vector<Arena> branches_;
};

/// What one run has to itself.
struct RunContext {
  Team& team;
  Arena& arena;
  /// If set, it gets an entry for each kernel.
  std::vector<LayerProfile>* profile = nullptr;
  /// The tensors that enclosing graphs and earlier stages keep meanwhile. They are counted only
  /// where that matters.
  size_t outer_bytes = 0;
  /// If set, the run is dry: it counts its plans here, calls no kernel, and returns stand-ins. It
  /// throws Undecided where shapes follow from data.
  MemoryNeed* need = nullptr;
};

/// Shares the indices below `count` among the team. Each call of `work` gets one thread, and an
/// arena of its own. The profile gets their entries in the order of the indices.
void run_side_by_side(size_t count, const RunContext& context,
                      FunctionRef<void(size_t index, const RunContext& own)> work);

}  // namespace kerf

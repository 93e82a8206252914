#pragma once

#include <cstddef>
#include <vector>

#include "base/function_ref.h"

namespace kerf {

/// The calling thread, and helpers on loan from the process's one pool of threads.
///
/// Helpers spin briefly between a team's jobs, and sleep once the team is gone. The pool grows to
/// the largest team asked for, so concurrent teams share it and may get fewer helpers than they
/// want. A child process starts a new pool after fork.
class Team {
 public:
  explicit Team(size_t threads = 1);
  ~Team();
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;

  /// At least 1, and at most the number asked for.
  size_t size() const { return helpers_.size() + 1; }

  /// Calls `task(index, member)` for every index below `count`, and returns when all are done.
  /// `member` is below size(), and no two calls with the same one overlap. Each member starts on
  /// its own contiguous share, so that successive layers find their data in the same core's cache,
  /// and then helps the others. An exception from a task is rethrown here. Calls do not nest.
  void for_each(size_t count, FunctionRef<void(size_t index, size_t member)> task);

  /// Covers the indices below `count` with calls of `task(begin, end)`. `cost` is roughly the
  /// number of elements that one index touches: little work is not worth sharing.
  void for_ranges(size_t count, size_t cost, FunctionRef<void(size_t begin, size_t end)> task);

  class Helper;
  struct Share;

 private:
  std::vector<Helper*> helpers_;
  std::vector<Share> shares_;
};

}  // namespace kerf

#pragma once

#include <deque>
#include <span>
#include <vector>

#include "base/recent_cache.h"
#include "kerf/profile.h"
#include "runtime/plan.h"

namespace kerf {

/// The memory of one run at a time. It grows to the largest plan that it has served.
class Arena {
 public:
  std::byte* reserve(size_t bytes);

 private:
  std::shared_ptr<std::byte> memory_;
  size_t capacity_ = 0;
};

/// What one run has to itself.
struct RunContext {
  Team& team;
  Arena& arena;
  /// If set, it gets an entry for each kernel.
  std::vector<LayerProfile>* profile = nullptr;
};

/// A lowered graph, ready to run on any shapes. Any number of threads may run it at once.
class Program {
 public:
  Program(LoweredGraph lowered, std::shared_ptr<WeightStore> weights, size_t threads);

  /// Takes and returns tensors in the graph's order. The results share memory with nothing.
  std::vector<Tensor> run(std::span<const Tensor> inputs, const RunContext& context) const;

 private:
  void evaluate(const Step& step, std::vector<Tensor>& tensors, const RunContext& context) const;

  Schedule schedule_;
  std::shared_ptr<WeightStore> weights_;
  size_t threads_;
  /// One for each segment.
  mutable std::deque<RecentCache<std::string, Plan>> plans_;
};

}  // namespace kerf

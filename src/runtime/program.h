#pragma once

#include <deque>
#include <map>
#include <span>
#include <vector>

#include "base/recent_cache.h"
#include "runtime/engine_options.h"
#include "runtime/plan.h"
#include "runtime/run_context.h"

namespace kerf {

/// A graph that is simplified, partitioned and lowered, and so ready to run on any shapes. Any
/// number of threads may run it at once.
class Program {
 public:
  /// The graph's facts must be seeded.
  Program(Graph graph, EngineOptions options);

  /// Takes and returns tensors in the graph's order. A result may be one of the inputs.
  std::vector<Tensor> run(std::span<const Tensor> inputs, const RunContext& context) const;

 private:
  void run_segment(size_t index, std::span<Tensor> tensors, const RunContext& context) const;

  /// The memory that is taken while a segment runs, by tensors other than its own and the inputs.
  size_t live_bytes(std::span<const Tensor> tensors, const RunContext& context) const;

  void evaluate(const Step& step, std::span<Tensor> tensors, const RunContext& context) const;

  std::vector<Tensor> run_subgraph(const Step& step, std::string_view attribute,
                                   std::vector<Tensor> inputs, std::span<const Tensor> tensors,
                                   const RunContext& context) const;

  EngineOptions options_;
  Schedule schedule_;
  /// The weights that data-dependent steps read as whole tensors. Each stays once it is loaded.
  std::map<Slot, std::shared_ptr<HeldWeight>> whole_weights_;
  FixedMemory::Charge charge_;
  /// For each step that has subgraphs, their programs by attribute and by the inputs' types and
  /// ranks. Each is compiled when it is first run: a branch need not suit shapes that never take
  /// it.
  mutable std::map<const Step*, RecentCache<std::string, Program>> subprograms_;
  /// One for each segment.
  mutable std::deque<RecentCache<std::string, Plan>> plans_;
};

}  // namespace kerf

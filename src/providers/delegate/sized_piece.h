#pragma once

#include <optional>

#include "base/mutex.h"
#include "base/trace.h"
#include "providers/delegate/delegate.h"
#include "runtime/program.h"

namespace kerf {

/// A delegate's piece for one set of shapes. Making it reads no weight, and touches no device: the
/// first run does that. Thread-safe.
class SizedPiece {
 public:
  /// Each input has a shape, and those that are sizes have their values too.
  SizedPiece(std::shared_ptr<const Delegate> delegate, const Graph& piece,
             std::span<const Facts> inputs);
  ~SizedPiece();
  SizedPiece(const SizedPiece&) = delete;
  SizedPiece& operator=(const SizedPiece&) = delete;

  /// Of the piece's outputs.
  const std::vector<Facts>& results() const { return results_; }
  double flops() const { return flops_; }

  void run(const Buffers& buffers) const;

 private:
  void build() const;
  /// False if the work is beyond the delegate. fallback_ and its label are then set.
  bool attempt(FunctionRef<void()> work) const;
  void run_fallback(Team& team) const;

  std::shared_ptr<const Delegate> delegate_;
  /// What is left to compute on data.
  Graph graph_;
  /// Where the piece has each of that graph's inputs and outputs.
  std::vector<size_t> input_positions_;
  std::vector<size_t> output_positions_;
  std::vector<Facts> results_;
  double flops_ = 0;
  TraceLabelPtr send_label_;
  TraceLabelPtr receive_label_;

  /// Guards all that follows.
  mutable Turn turn_;
  mutable std::vector<const void*> inputs_;
  mutable std::vector<void*> outputs_;
  mutable bool is_buildable_ = true;
  mutable std::unique_ptr<Executable> executable_;
  mutable std::optional<Program> fallback_;
  mutable TraceLabelPtr fallback_label_;
  mutable Arena fallback_arena_;
};

}  // namespace kerf

#pragma once

#include <span>
#include <unordered_map>
#include <vector>

#include "runtime/arena_planner.h"
#include "runtime/schedule.h"

namespace kerf {

/// The facts of a segment's tensors, for one set of shapes.
using SlotFacts = std::unordered_map<Slot, Facts>;

/// The facts of a step's inputs.
std::vector<const Facts*> facts_of(const Step& step, const SlotFacts& facts);

/// Decides which of a segment's tensors share memory.
///
/// A view lies on its input, an element-wise result on an input that dies there, and a tensor that
/// is joined to others on its part of the whole. Tensors that enter or leave the segment have
/// memory of their own; the rest is in the arena.
class Placement {
 public:
  struct Block {
    Lifetime lifetime;
    /// The run's tensor that is this memory, or kNoSlot for the arena.
    Slot tensor = kNoSlot;
  };

  struct Place {
    size_t block;
    size_t offset;
    /// In elements.
    size_t row_stride;
  };

  /// `steps` are those of the segment that have something to compute at run time.
  Placement(const Segment& segment, std::span<const Step* const> steps, const SlotFacts& facts);

  const std::vector<Block>& blocks() const { return blocks_; }
  /// Not for constants.
  const Place& place(Slot slot) const { return places_.at(slot); }
  /// Whether the step's output is its input, so that it needs no kernel.
  bool is_view(size_t step) const { return is_view_[step]; }

 private:
  struct Host {
    Slot whole;
    size_t offset;
  };

  void find_hosts();
  bool place_as_view(size_t index);
  const Place& place_output(Slot slot, size_t index);
  void extend_lifetimes();
  void overwrite_inputs();

  size_t bytes_of(Slot slot) const;
  size_t row_length(Slot slot) const;
  bool is_outgoing(Slot slot) const;

  const Segment& segment_;
  std::span<const Step* const> steps_;
  const SlotFacts& facts_;
  std::unordered_map<Slot, Host> hosts_;
  std::unordered_map<Slot, Place> places_;
  std::vector<Block> blocks_;
  std::vector<bool> is_view_;
};

}  // namespace kerf

#pragma once

#include <optional>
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
/// A walk from the last step to the first puts tensors inside those that they will be joined into.
/// A walk back then lays views and cut-out parts on their inputs, and element-wise results on an
/// input that dies there. Tensors that enter or leave the segment have memory of their own; the
/// rest is in the arena.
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

    bool operator==(const Place&) const = default;
  };

  /// `steps` are those of the segment that have something to compute at run time.
  Placement(const Segment& segment, std::span<const Step* const> steps, const SlotFacts& facts);

  const std::vector<Block>& blocks() const { return blocks_; }
  /// Not for constants.
  const Place& place(Slot slot) const { return tensors_.at(slot).place.value(); }
  /// Whether the step finds its outputs in place, so that it needs no kernel.
  bool is_view(size_t step) const { return is_view_[step]; }

 private:
  /// How a step that only moves data relates its tensors: the parts lie side by side in the whole.
  /// A view has its input as the whole, and its output as the one part.
  struct Move {
    enum class Kind { View, Join, Cut };

    Kind kind;
    Slot whole;
    std::span<const Slot> parts;
    Cut cut = {};
  };

  /// A tensor that is no constant.
  struct Entry {
    std::optional<Place> place = {};
    size_t readers = 0;
    /// It is computed and used up within the segment, so it needs no memory of its own.
    bool is_inner = false;
    /// Its writer and all its readers take rows that lie apart.
    bool takes_strides = false;
    bool is_cut_out = false;
    /// Its one reader leaves something else in its place.
    bool is_overwritten = false;
  };

  std::optional<Move> move_of(const Step& step) const;
  void survey();

  void host_inputs(size_t index);
  void host_whole_over_parts(const Move& move);
  /// Puts a tensor that has no place yet in this one, if it can lie there.
  bool host(Slot slot, const Place& place, bool is_overwritten = false);

  void place_outputs(size_t index);
  void lay_parts_on_whole(const Move& move);
  void give_block(Slot slot);
  void extend_lifetimes();
  void overwrite_inputs();

  /// Where the parts lie if the whole lies at `whole`. Empty unless their rows are evenly spaced.
  std::vector<Place> places_of_parts(const Move& move, const Place& whole) const;
  bool are_in_place(const Move& move, const Place& whole) const;
  /// A single row is dense whatever lies around it.
  Place fitted(Slot slot, Place place) const;

  /// Null for a constant, and for a tensor that has no place yet.
  const Place* find_place(Slot slot) const;
  bool fills_its_block(Slot slot) const;
  const Dims& dims_of(Slot slot) const { return facts_.at(slot).dims.value(); }
  size_t bytes_of(Slot slot) const;
  size_t row_length(Slot slot) const;

  const Segment& segment_;
  std::span<const Step* const> steps_;
  const SlotFacts& facts_;
  std::vector<std::optional<Move>> moves_;
  std::unordered_map<Slot, Entry> tensors_;
  std::vector<Block> blocks_;
  std::vector<bool> is_view_;
};

}  // namespace kerf

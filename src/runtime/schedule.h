#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "ops/bound_operator.h"
#include "runtime/lowering.h"

namespace kerf {

/// The index of a value among those of a schedule.
using Slot = size_t;
/// Stands for an omitted input or output.
inline constexpr Slot kNoSlot = ~size_t{0};

struct Step {
  BoundOperator op;
  std::string_view provider;
  std::vector<Slot> inputs = {};
  std::vector<Slot> outputs = {};
  /// It computes from shapes what decides other shapes, so it runs once, while planning.
  bool runs_in_planning = false;
};

/// Steps that can be planned together, once the tensors that enter them are known. Most models are
/// one segment. Another starts where a shape depends on data that is computed on the way.
struct Segment {
  std::span<const Step> steps;
  /// The tensors that it reads from the caller or from earlier segments, weights aside.
  std::vector<Slot> incoming = {};
  /// For each of those, whether its values decide the plan, and not only its shape.
  std::vector<bool> is_shaping = {};
  /// The tensors that it computes for the caller or for later segments.
  std::vector<Slot> outgoing = {};
  /// The incoming tensors that nothing needs afterwards.
  std::vector<Slot> expiring = {};
  /// How many of the next segments run at the same time as this one. All are data-dependent.
  size_t companions = 0;

  /// Such a segment is one step, which needs no plan.
  bool is_data_dependent() const { return steps.front().op->traits().data_dependent; }
};

/// A lowered graph as steps and segments. All of it holds for every input shape.
class Schedule {
 public:
  /// If it `overlaps_branches`, independent data-dependent steps become companions. Otherwise
  /// independent branches are ordered so that little is alive at once.
  Schedule(LoweredGraph lowered, bool overlaps_branches);
  Schedule(const Schedule&) = delete;
  Schedule& operator=(const Schedule&) = delete;

  size_t slot_count() const { return values_.size(); }
  /// Null unless the slot holds a weight.
  const WeightPtr& weight(Slot slot) const { return values_[slot]->initializer; }
  const std::string& name(Slot slot) const { return values_[slot]->name(); }
  const std::vector<Slot>& inputs() const { return inputs_; }
  const std::vector<Slot>& outputs() const { return outputs_; }
  const std::vector<Segment>& segments() const { return segments_; }

 private:
  void make_steps();
  void order_steps_for_low_peak();
  /// Orders the steps by the most data-dependent steps on a path to them, and puts those last
  /// among their equals. Data-dependent steps that do not need each other then lie side by side.
  void gather_data_dependent_steps();
  /// Returns which slots' values a planner has at hand without running a kernel on data.
  std::vector<bool> cut_segments();
  void mark_planning_steps(const std::vector<bool>& follows_from_shapes);
  void find_crossings();
  void find_companions();

  LoweredGraph lowered_;
  /// By slot.
  std::vector<const Value*> values_;
  std::vector<Slot> inputs_;
  std::vector<Slot> outputs_;
  std::vector<Step> steps_;
  std::vector<Segment> segments_;
};

}  // namespace kerf

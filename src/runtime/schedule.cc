#include "runtime/schedule.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <ranges>
#include <unordered_map>
#include <unordered_set>

#include "base/trace.h"
#include "passes/cost.h"
#include "runtime/step_order.h"

namespace kerf {
namespace {

/// Whether planning the step needs the values of this input.
bool plans_with_values(const Step& step, size_t input) {
  const Traits& traits = step.op->traits();
  return step.inputs[input] != kNoSlot &&
         (traits.shaping.contains(input) || (step.runs_in_planning && !traits.reads_only_shape));
}

}  // namespace

Schedule::Schedule(LoweredGraph lowered, bool overlaps_branches) : lowered_(std::move(lowered)) {
  const TraceSpan span("schedule");
  make_steps();
  if (overlaps_branches) {
    gather_data_dependent_steps();
  } else {
    order_steps_for_low_peak();
  }
  mark_planning_steps(cut_segments());
  find_crossings();
  if (overlaps_branches) find_companions();
}

void Schedule::make_steps() {
  std::unordered_map<const Value*, Slot> slots = {{nullptr, kNoSlot}};
  const auto slots_of = [&](std::span<Value* const> values) {
    std::vector<Slot> result;
    for (const Value* value : values) {
      if (slots.emplace(value, values_.size()).second) values_.push_back(value);
      result.push_back(slots.at(value));
    }
    return result;
  };
  const Graph& graph = lowered_.graph;
  inputs_ = slots_of(graph.inputs());
  for (const Node& node : graph.nodes()) {
    steps_.push_back({.op = BoundOperator(node),
                      .provider = lowered_.providers[steps_.size()],
                      .inputs = slots_of(node.operands()),
                      .outputs = slots_of(node.outputs())});
  }
  outputs_ = slots_of(graph.outputs());
}

void Schedule::order_steps_for_low_peak() {
  std::vector<double> bytes(slot_count());
  for (Slot slot = 0; slot < slot_count(); ++slot) {
    const Value& value = *values_[slot];
    if (value.producer() && !value.is_output()) bytes[slot] = estimated_bytes(value.facts);
  }
  std::vector<Step> ordered;
  for (const size_t index : order_for_low_peak(steps_, bytes))
    ordered.push_back(std::move(steps_[index]));
  steps_ = std::move(ordered);
}

void Schedule::gather_data_dependent_steps() {
  std::vector<size_t> depths(slot_count());
  std::map<std::pair<size_t, bool>, std::vector<Step>> groups;
  for (Step& step : steps_) {
    const bool is_data_dependent = step.op->traits().data_dependent;
    size_t depth = 0;
    for (const Slot slot : step.inputs) {
      if (slot != kNoSlot) depth = std::max(depth, depths[slot]);
    }
    for (const Slot slot : step.outputs) {
      if (slot != kNoSlot) depths[slot] = is_data_dependent ? depth + 1 : depth;
    }
    groups[{depth, is_data_dependent}].push_back(std::move(step));
  }
  steps_.clear();
  for (auto& [key, group] : groups) std::ranges::move(group, std::back_inserter(steps_));
}

std::vector<bool> Schedule::cut_segments() {
  std::vector<bool> at_hand(slot_count());
  for (Slot slot = 0; slot < slot_count(); ++slot) at_hand[slot] = weight(slot) != nullptr;
  std::vector<bool> follows_from_shapes(slot_count());
  std::vector<size_t> ready_from(slot_count(), 0);  // The first step that can read the slot.
  size_t start = 0;
  const auto cut_before = [&](size_t index) {
    if (index > start)
      segments_.push_back({.steps = std::span(steps_).subspan(start, index - start)});
    start = index;
  };

  for (size_t index = 0; index < steps_.size(); ++index) {
    const Step& step = steps_[index];
    const Traits& traits = step.op->traits();
    for (size_t i = 0; i < step.inputs.size(); ++i) {
      if (!plans_with_values(step, i) || at_hand[step.inputs[i]]) continue;
      // Data decides a shape. It must be computed before this step's segment is planned.
      if (ready_from[step.inputs[i]] > start) cut_before(index);
      at_hand[step.inputs[i]] = true;
    }
    const bool has_all_inputs = std::ranges::all_of(
        step.inputs, [&](Slot slot) { return slot == kNoSlot || at_hand[slot]; });
    for (const Slot output : step.outputs) {
      if (output == kNoSlot) continue;
      at_hand[output] =
          traits.reads_only_shape || (has_all_inputs && !traits.data_dependent && !traits.random);
      follows_from_shapes[output] = at_hand[output];
      ready_from[output] = index + 1;
    }
    if (traits.data_dependent) {
      cut_before(index);
      cut_before(index + 1);
    }
  }
  cut_before(steps_.size());
  return follows_from_shapes;
}

void Schedule::mark_planning_steps(const std::vector<bool>& follows_from_shapes) {
  std::vector<bool> is_wanted(slot_count());
  for (Step& step : std::views::reverse(steps_)) {
    step.runs_in_planning = std::ranges::any_of(step.outputs, [&](Slot slot) {
      return slot != kNoSlot && is_wanted[slot] && follows_from_shapes[slot];
    });
    for (size_t i = 0; i < step.inputs.size(); ++i) {
      if (plans_with_values(step, i)) is_wanted[step.inputs[i]] = true;
    }
  }
}

void Schedule::find_crossings() {
  std::vector<Segment*> source(slot_count());
  std::vector<Segment*> last_reader(slot_count());
  for (Segment& segment : segments_) {
    std::unordered_map<Slot, size_t> positions;
    for (const Step& step : segment.steps) {
      for (size_t i = 0; i < step.inputs.size(); ++i) {
        const Slot slot = step.inputs[i];
        if (slot == kNoSlot || weight(slot) || source[slot] == &segment) continue;
        if (positions.emplace(slot, segment.incoming.size()).second) {
          segment.incoming.push_back(slot);
          segment.is_shaping.push_back(false);
        }
        if (plans_with_values(step, i)) segment.is_shaping[positions.at(slot)] = true;
        last_reader[slot] = &segment;
      }
      for (const Slot slot : step.outputs) {
        if (slot != kNoSlot) source[slot] = &segment;
      }
    }
  }
  std::vector<bool> is_output(slot_count());
  for (const Slot slot : outputs_) is_output[slot] = true;
  for (Slot slot = 0; slot < slot_count(); ++slot) {
    if (source[slot] && (is_output[slot] || last_reader[slot]))
      source[slot]->outgoing.push_back(slot);
    if (last_reader[slot] && !is_output[slot]) last_reader[slot]->expiring.push_back(slot);
  }
}

void Schedule::find_companions() {
  Segment* leader = nullptr;
  std::unordered_set<Slot> pending;  // What the leader and its companions compute.
  for (Segment& segment : segments_) {
    const bool must_wait =
        std::ranges::any_of(segment.incoming, [&](Slot slot) { return pending.contains(slot); });
    if (leader && segment.is_data_dependent() && !must_wait) {
      ++leader->companions;
    } else {
      leader = segment.is_data_dependent() ? &segment : nullptr;
      pending.clear();
    }
    pending.insert(segment.outgoing.begin(), segment.outgoing.end());
  }
}

}  // namespace kerf

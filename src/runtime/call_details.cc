#include "runtime/call_details.h"

#include <algorithm>
#include <numeric>

#include "tensor/shape.h"
#include "tensor/types.h"

namespace kerf {
namespace {

std::vector<Shape> slot_shapes(std::span<const Slot> slots, const SlotFacts& facts) {
  std::vector<Shape> shapes;
  for (const Slot slot : slots) {
    if (slot != kNoSlot) shapes.push_back(facts.at(slot).shape().value_or(Shape()));
  }
  return shapes;
}

/// Tensors that enter or leave a segment are alive throughout it.
std::vector<Lifetime> with_outer_tensors(std::span<const Lifetime> arena,
                                         const Placement& placement, size_t last_wave) {
  std::vector<Lifetime> lifetimes(arena.begin(), arena.end());
  for (size_t i = 0; i < placement.blocks().size(); ++i) {
    const Placement::Block& block = placement.blocks()[i];
    if (block.tensor != kNoSlot) lifetimes[i] = {block.lifetime.bytes, 0, last_wave};
  }
  return lifetimes;
}

std::vector<size_t> bytes_by_wave(std::span<const Lifetime> lifetimes, size_t last_wave) {
  std::vector<size_t> changes(last_wave + 2);
  for (const Lifetime& lifetime : lifetimes) {
    if (lifetime.first > std::min(lifetime.last, last_wave)) continue;
    changes[lifetime.first] += lifetime.bytes;
    changes[std::min(lifetime.last, last_wave) + 1] -= lifetime.bytes;
  }
  std::partial_sum(changes.begin(), changes.end(), changes.begin());
  return changes;
}

/// For each block, the tensor that best stands for it while `now` runs: one that fills it, and of
/// several that take turns in it, the latest so far.
std::vector<Slot> occupants(std::span<const Step* const> steps, const Step* now,
                            const SlotFacts& facts, const Placement& placement) {
  std::vector<Slot> slots;
  for (const Placement::Block& block : placement.blocks()) slots.push_back(block.tensor);
  for (const Step* step : steps) {
    for (const Slot slot : step->outputs) {
      if (slot == kNoSlot) continue;
      const size_t index = placement.place(slot).block;
      const Placement::Block& block = placement.blocks()[index];
      const Facts& tensor = facts.at(slot);
      const bool fills = byte_count(tensor.type, tensor.shape().value()) == block.lifetime.bytes;
      if (fills && block.tensor == kNoSlot && (slots[index] == kNoSlot || step <= now))
        slots[index] = slot;
    }
  }
  return slots;
}

}  // namespace

void describe_calls(std::span<Plan::Call> calls, const Schedule& schedule,
                    std::span<const Step* const> steps, const SlotFacts& facts,
                    const Placement& placement, std::span<const Lifetime> lifetimes) {
  if (calls.empty()) return;
  const size_t last_wave = std::ranges::max_element(calls, {}, &Plan::Call::wave)->wave;
  const std::vector<Lifetime> all = with_outer_tensors(lifetimes, placement, last_wave);
  const std::vector<size_t> live_bytes = bytes_by_wave(all, last_wave);
  const Plan::Call& peak = *std::ranges::max_element(
      calls, {}, [&](const Plan::Call& call) { return live_bytes[call.wave]; });

  const std::vector<Slot> slots = occupants(steps, peak.step, facts, placement);
  std::vector<LiveTensor> alive;
  for (size_t i = 0; i < all.size(); ++i) {
    if (all[i].bytes == 0 || peak.wave < all[i].first || peak.wave > all[i].last) continue;
    LiveTensor& tensor = alive.emplace_back(LiveTensor{.bytes = all[i].bytes});
    if (i >= slots.size() || slots[i] == kNoSlot) continue;
    tensor.name = schedule.name(slots[i]);
    tensor.type = facts.at(slots[i]).type;
    tensor.shape = facts.at(slots[i]).shape().value();
  }
  std::ranges::stable_sort(alive, std::greater(), &LiveTensor::bytes);

  for (Plan::Call& call : calls) {
    const Step& step = *call.step;
    TraceLabel label =
        label_of(step, slot_shapes(step.inputs, facts), slot_shapes(step.outputs, facts));
    label.details.emplace_back("flops", call.flops);
    call.details = std::make_shared<const CallDetails>(
        CallDetails{.label = std::make_shared<const TraceLabel>(std::move(label)),
                    .live_bytes = live_bytes[call.wave],
                    .live_tensors = &call == &peak ? alive : std::vector<LiveTensor>()});
  }
}

TraceLabel label_of(const Step& step, std::vector<Shape> inputs, std::vector<Shape> outputs) {
  const Node& node = step.op.node();
  const std::vector<std::string> nodes = node.original_labels();
  return {.category = "Node",
          .name = nodes.front(),
          .details = {{"op_name", node.op_type},
                      {"nodes", nodes},
                      {"provider", std::string(step.provider)},
                      {"input_shapes", std::move(inputs)},
                      {"output_shapes", std::move(outputs)}}};
}

}  // namespace kerf

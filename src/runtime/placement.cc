#include "runtime/placement.h"

#include <algorithm>
#include <numeric>

#include "tensor/shape.h"
#include "tensor/types.h"

namespace kerf {

std::vector<const Facts*> facts_of(const Step& step, const SlotFacts& facts) {
  std::vector<const Facts*> inputs;
  for (const Slot slot : step.inputs) inputs.push_back(slot == kNoSlot ? nullptr : &facts.at(slot));
  return inputs;
}

Placement::Placement(const Segment& segment, std::span<const Step* const> steps,
                     const SlotFacts& facts)
    : segment_(segment), steps_(steps), facts_(facts), is_view_(steps.size()) {
  for (const Slot slot : segment.incoming) {
    if (facts.at(slot).constant) continue;
    places_[slot] = {.block = blocks_.size(), .offset = 0, .row_stride = row_length(slot)};
    blocks_.push_back({.lifetime = {}, .tensor = slot});
  }
  find_hosts();
  for (size_t index = 0; index < steps.size(); ++index) {
    is_view_[index] = place_as_view(index);
    for (const Slot slot : steps[index]->outputs) {
      if (slot != kNoSlot) place_output(slot, index);
    }
  }
  extend_lifetimes();
  overwrite_inputs();
}

void Placement::find_hosts() {
  // A tensor can lie inside a joined one if its writer and all its other readers take strides.
  std::unordered_map<Slot, size_t> dense_readers;
  for (const Step* step : steps_) {
    const Traits& traits = step->op->traits();
    for (size_t i = 0; i < step->inputs.size(); ++i) {
      const auto found = dense_readers.find(step->inputs[i]);
      if (found != dense_readers.end() && !traits.strided.contains(i)) ++found->second;
    }
    if (traits.strided_output && !is_outgoing(step->outputs[0]))
      dense_readers[step->outputs[0]] = 0;
  }
  for (const Step* step : steps_) {
    const std::optional<size_t> axis = step->op->joined_axis(Operands(facts_of(*step, facts_)));
    if (!axis || *axis + 1 != facts_.at(step->outputs[0]).dims->size()) continue;
    size_t offset = 0;
    for (const Slot part : step->inputs) {
      const auto found = dense_readers.find(part);
      if (found != dense_readers.end() && found->second == 1)
        hosts_[part] = {step->outputs[0], offset};
      offset += row_length(part) * element_size(facts_.at(part).type);
    }
  }
}

bool Placement::place_as_view(size_t index) {
  const Step& step = *steps_[index];
  if (step.inputs.empty() || !places_.contains(step.inputs[0]) ||
      !step.op->is_view(Operands(facts_of(step, facts_)))) {
    return false;
  }
  const Slot output = step.outputs[0];
  const size_t block = places_.at(step.inputs[0]).block;
  if (is_outgoing(output)) {
    // What leaves must share memory with nothing else that does, nor with the caller's input.
    if (blocks_[block].tensor != kNoSlot) return false;
    blocks_[block].tensor = output;
  }
  places_[output] = {.block = block, .offset = 0, .row_stride = row_length(output)};
  return true;
}

const Placement::Place& Placement::place_output(Slot slot, size_t index) {
  if (places_.contains(slot)) return places_.at(slot);
  if (const auto host = hosts_.find(slot); host != hosts_.end()) {
    Place place = place_output(host->second.whole, index);
    place.offset = host->second.offset;
    return places_[slot] = place;
  }
  blocks_.push_back(
      {.lifetime = {bytes_of(slot), index, index}, .tensor = is_outgoing(slot) ? slot : kNoSlot});
  return places_[slot] = {.block = blocks_.size() - 1, .offset = 0, .row_stride = row_length(slot)};
}

void Placement::extend_lifetimes() {
  for (size_t index = 0; index < steps_.size(); ++index) {
    for (const auto* slots : {&steps_[index]->inputs, &steps_[index]->outputs}) {
      for (const Slot slot : *slots) {
        if (places_.contains(slot)) blocks_[places_.at(slot).block].lifetime.last = index;
      }
    }
  }
}

void Placement::overwrite_inputs() {
  std::vector<size_t> merged_into(blocks_.size());
  std::iota(merged_into.begin(), merged_into.end(), 0);
  for (size_t index = 0; index < steps_.size(); ++index) {
    const Step& step = *steps_[index];
    const InputSet& overwritable = step.op->traits().overwritable;
    const auto block_of = [&](size_t input) {
      return places_.contains(step.inputs[input])
                 ? merged_into[places_.at(step.inputs[input]).block]
                 : blocks_.size();
    };
    for (size_t i = 0; i < step.inputs.size(); ++i) {
      if (!overwritable.contains(i) || block_of(i) == blocks_.size()) continue;
      const size_t output_block = places_.at(step.outputs[0]).block;
      Block& input = blocks_[block_of(i)];
      Block& output = blocks_[output_block];
      bool is_free = input.tensor == kNoSlot && output.tensor == kNoSlot &&
                     input.lifetime.last == index &&
                     input.lifetime.bytes == output.lifetime.bytes &&
                     facts_.at(step.inputs[i]).type == facts_.at(step.outputs[0]).type;
      for (size_t other = 0; other < step.inputs.size(); ++other) {
        is_free = is_free && (overwritable.contains(other) || block_of(other) != block_of(i));
      }
      if (!is_free) continue;
      input.lifetime.last = output.lifetime.last;
      output.lifetime.bytes = 0;
      merged_into[output_block] = block_of(i);
      break;
    }
  }
  for (auto& [slot, place] : places_) place.block = merged_into[place.block];
}

size_t Placement::bytes_of(Slot slot) const {
  const Facts& facts = facts_.at(slot);
  return byte_count(facts.type, facts.shape().value());
}

size_t Placement::row_length(Slot slot) const {
  const Dims& dims = facts_.at(slot).dims.value();
  return dims.empty() ? 1 : static_cast<size_t>(dims.back().number());
}

bool Placement::is_outgoing(Slot slot) const {
  return std::ranges::binary_search(segment_.outgoing, slot);
}

}  // namespace kerf

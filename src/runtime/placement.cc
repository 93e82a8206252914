#include "runtime/placement.h"

#include <algorithm>
#include <numeric>

#include "tensor/types.h"

namespace kerf {
namespace {

size_t count_of(std::span<const Dim> dims) {
  size_t count = 1;
  for (const Dim& size : dims) count *= static_cast<size_t>(size.number());
  return count;
}

}  // namespace

std::vector<const Facts*> facts_of(const Step& step, const SlotFacts& facts) {
  std::vector<const Facts*> inputs;
  inputs.reserve(step.inputs.size());
  for (const Slot slot : step.inputs) inputs.push_back(slot == kNoSlot ? nullptr : &facts.at(slot));
  return inputs;
}

Placement::Placement(const Segment& segment, std::span<const Step* const> steps,
                     const SlotFacts& facts)
    : segment_(segment), steps_(steps), facts_(facts), is_view_(steps.size()) {
  for (const Slot slot : segment.incoming) {
    if (!facts.at(slot).constant) give_block(slot);
  }
  survey();
  for (size_t index = steps.size(); index-- > 0;) host_inputs(index);
  for (size_t index = 0; index < steps.size(); ++index) place_outputs(index);
  extend_lifetimes();
  overwrite_inputs();
}

std::optional<Placement::Move> Placement::move_of(const Step& step) const {
  if (step.inputs.empty() || std::ranges::count(step.outputs, kNoSlot) > 0) return std::nullopt;
  const std::vector<const Facts*> facts = facts_of(step, facts_);
  const Operands inputs(facts);
  if (step.op->is_view(inputs))
    return Move{Move::Kind::View, step.inputs[0], std::span(step.outputs).first(1)};
  if (const std::optional<size_t> axis = step.op->joined_axis(inputs))
    return Move{Move::Kind::Join, step.outputs[0], step.inputs, {.axis = *axis}};
  if (const std::optional<Cut> cut = step.op->as_cut(inputs))
    return Move{Move::Kind::Cut, step.inputs[0], step.outputs, *cut};
  return std::nullopt;
}

void Placement::survey() {
  for (const Step* step : steps_) {
    const Traits& traits = step->op->traits();
    const std::optional<Move>& move = moves_.emplace_back(move_of(*step));
    for (size_t i = 0; i < step->inputs.size(); ++i) {
      const auto found = tensors_.find(step->inputs[i]);
      if (found == tensors_.end()) continue;
      ++found->second.readers;
      if (!traits.strided.contains(i)) found->second.takes_strides = false;
    }
    for (const Slot slot : step->outputs) {
      if (slot == kNoSlot) continue;
      tensors_[slot] = {.is_inner = !std::ranges::binary_search(segment_.outgoing, slot),
                        .takes_strides = traits.strided_output,
                        .is_cut_out = move && move->kind == Move::Kind::Cut};
    }
  }
}

void Placement::host_inputs(size_t index) {
  const Step& step = *steps_[index];
  const std::optional<Move>& move = moves_[index];
  if (move && move->kind == Move::Kind::Join) {
    // The parts may already lie side by side in a later, longer Concat, as in a DenseNet.
    host_whole_over_parts(*move);
    if (!find_place(move->whole)) give_block(move->whole);
    const std::vector<Place> places = places_of_parts(*move, place(move->whole));
    for (size_t i = 0; i < places.size(); ++i)
      host(move->parts[i], places[i], tensors_.at(move->whole).is_overwritten);
  } else if (move) {
    host_whole_over_parts(*move);
  } else if (!step.outputs.empty() && find_place(step.outputs[0])) {
    // Parts that are cut out, changed in place and joined again, as in a detector's head, need not
    // move at all.
    for (size_t i = 0; i < step.inputs.size(); ++i) {
      const Slot input = step.inputs[i];
      if (step.op->traits().overwritable.contains(i) && tensors_.contains(input) &&
          tensors_.at(input).is_cut_out && dims_of(input) == dims_of(step.outputs[0]) &&
          facts_.at(input).type == facts_.at(step.outputs[0]).type &&
          host(input, place(step.outputs[0]), true))
        break;
    }
  }
}

void Placement::host_whole_over_parts(const Move& move) {
  size_t bytes = 0;
  bool is_overwritten = false;
  for (const Slot part : move.parts) {
    if (!find_place(part)) return;
    bytes += bytes_of(part);
    is_overwritten = is_overwritten || tensors_.at(part).is_overwritten;
  }
  Place whole = place(move.parts[0]);
  if (move.kind == Move::Kind::View) whole.row_stride = row_length(move.whole);
  if (bytes == bytes_of(move.whole) && are_in_place(move, whole))
    host(move.whole, fitted(move.whole, whole), is_overwritten);
}

bool Placement::host(Slot slot, const Place& place, bool is_overwritten) {
  const auto found = tensors_.find(slot);
  if (found == tensors_.end()) return false;
  Entry& tensor = found->second;
  if (tensor.place || !tensor.is_inner || (is_overwritten && tensor.readers != 1) ||
      (place.row_stride != row_length(slot) && !tensor.takes_strides)) {
    return false;
  }
  tensor.place = place;
  tensor.is_overwritten = is_overwritten;
  return true;
}

void Placement::place_outputs(size_t index) {
  const std::optional<Move>& move = moves_[index];
  if (move && find_place(move->whole)) {
    if (move->kind != Move::Kind::Join) lay_parts_on_whole(*move);
    is_view_[index] = are_in_place(*move, place(move->whole));
  }
  for (const Slot slot : steps_[index]->outputs) {
    if (slot != kNoSlot && !find_place(slot)) give_block(slot);
  }
}

void Placement::lay_parts_on_whole(const Move& move) {
  const Place whole = place(move.whole);
  const std::vector<Place> places = places_of_parts(move, whole);
  for (size_t i = 0; i < places.size(); ++i) {
    Entry& part = tensors_.at(move.parts[i]);
    // A part was put under its reader's result only in the hope that the whole would follow.
    if (part.is_overwritten && part.place != places[i]) part.place.reset();
    host(move.parts[i], places[i]);
  }
  // What leaves must share memory with nothing else that does, nor with the caller's input.
  const Slot output = move.parts[0];
  if (move.kind == Move::Kind::View && !places.empty() && !tensors_.at(output).is_inner &&
      blocks_[whole.block].tensor == kNoSlot && fills_its_block(move.whole)) {
    blocks_[whole.block].tensor = output;
    tensors_.at(output).place = places[0];
  }
}

void Placement::give_block(Slot slot) {
  Entry& tensor = tensors_[slot];
  tensor.place = {.block = blocks_.size(), .offset = 0, .row_stride = row_length(slot)};
  tensor.is_overwritten = false;
  blocks_.push_back(
      {.lifetime = {bytes_of(slot), steps_.size(), 0}, .tensor = tensor.is_inner ? kNoSlot : slot});
}

void Placement::extend_lifetimes() {
  for (size_t index = 0; index < steps_.size(); ++index) {
    for (const auto* slots : {&steps_[index]->inputs, &steps_[index]->outputs}) {
      for (const Slot slot : *slots) {
        const Place* place = find_place(slot);
        if (!place) continue;
        Lifetime& lifetime = blocks_[place->block].lifetime;
        lifetime.first = std::min(lifetime.first, index);
        lifetime.last = index;
      }
    }
  }
}

void Placement::overwrite_inputs() {
  std::vector<size_t> merged_into(blocks_.size());
  std::iota(merged_into.begin(), merged_into.end(), 0);
  for (size_t index = 0; index < steps_.size(); ++index) {
    const Step& step = *steps_[index];
    const auto block_of = [&](size_t input) {
      const Place* place = find_place(step.inputs[input]);
      return place ? merged_into[place->block] : blocks_.size();
    };
    const auto may_overwrite = [&](size_t input) {
      return step.op->traits().overwritable.contains(input) &&
             bytes_of(step.inputs[input]) == blocks_[block_of(input)].lifetime.bytes;
    };
    for (size_t i = 0; i < step.inputs.size(); ++i) {
      if (block_of(i) == blocks_.size() || !may_overwrite(i)) continue;
      const size_t output_block = place(step.outputs[0]).block;
      Block& input = blocks_[block_of(i)];
      Block& output = blocks_[output_block];
      bool is_free = input.tensor == kNoSlot && output.tensor == kNoSlot &&
                     input.lifetime.last == index && output.lifetime.first == index &&
                     input.lifetime.bytes == output.lifetime.bytes &&
                     fills_its_block(step.outputs[0]) &&
                     facts_.at(step.inputs[i]).type == facts_.at(step.outputs[0]).type;
      for (size_t other = 0; other < step.inputs.size(); ++other)
        is_free = is_free && (block_of(other) != block_of(i) || may_overwrite(other));
      if (!is_free) continue;
      input.lifetime.last = output.lifetime.last;
      output.lifetime.bytes = 0;
      merged_into[output_block] = block_of(i);
      break;
    }
  }
  for (auto& [slot, tensor] : tensors_) tensor.place->block = merged_into[tensor.place->block];
}

std::vector<Placement::Place> Placement::places_of_parts(const Move& move,
                                                         const Place& whole) const {
  if (move.kind == Move::Kind::View) {
    const size_t length = row_length(move.parts[0]);
    if (length == row_length(move.whole)) return {whole};
    if (whole.row_stride != row_length(move.whole)) return {};
    return {{.block = whole.block, .offset = whole.offset, .row_stride = length}};
  }
  const std::span<const Dim> dims = dims_of(move.whole);
  const size_t axis = move.cut.axis;
  size_t step = element_size(facts_.at(move.whole).type);
  if (axis + 1 < dims.size()) {
    if (count_of(dims.first(axis)) != 1) return {};
    step *= count_of(dims.subspan(axis + 1, dims.size() - axis - 2)) * whole.row_stride;
  }
  std::vector<Place> places;
  Place next = whole;
  next.offset += move.cut.start * step;
  for (const Slot part : move.parts) {
    places.push_back(fitted(part, next));
    next.offset += static_cast<size_t>(dims_of(part)[axis].number()) * step;
  }
  return places;
}

bool Placement::are_in_place(const Move& move, const Place& whole) const {
  return std::ranges::equal(move.parts, places_of_parts(move, whole),
                            [&](Slot part, const Place& wanted) {
                              const Place* place = find_place(part);
                              return place && *place == wanted;
                            });
}

Placement::Place Placement::fitted(Slot slot, Place place) const {
  if (count_of(dims_of(slot)) <= row_length(slot)) place.row_stride = row_length(slot);
  return place;
}

const Placement::Place* Placement::find_place(Slot slot) const {
  const auto found = tensors_.find(slot);
  return found != tensors_.end() && found->second.place ? &*found->second.place : nullptr;
}

bool Placement::fills_its_block(Slot slot) const {
  return bytes_of(slot) == blocks_[place(slot).block].lifetime.bytes;
}

size_t Placement::bytes_of(Slot slot) const {
  return count_of(dims_of(slot)) * element_size(facts_.at(slot).type);
}

size_t Placement::row_length(Slot slot) const {
  const Dims& dims = dims_of(slot);
  return dims.empty() ? 1 : static_cast<size_t>(dims.back().number());
}

}  // namespace kerf

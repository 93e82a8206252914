#include "runtime/waves.h"

#include <algorithm>
#include <limits>
#include <numeric>
#include <unordered_map>

namespace kerf {
namespace {

/// A call that has this much more than one thread's share of its wave would keep the others
/// waiting, so it gets the whole team to itself instead.
constexpr double kMostShare = 1.5;

std::vector<Lifetime> lifetimes_of(const Placement& placement) {
  std::vector<Lifetime> lifetimes;
  for (const Placement::Block& block : placement.blocks())
    lifetimes.push_back(block.tensor == kNoSlot ? block.lifetime : Lifetime{});
  return lifetimes;
}

/// The calls are sorted, the largest first.
void choose_companions(std::span<Plan::Call> wave, size_t threads) {
  double flops = 0;
  for (const Plan::Call& call : wave) flops += call.flops;
  for (; wave.size() > 1; wave = wave.subspan(1)) {
    const double largest = wave.front().flops;
    if (largest == 0 || largest <= kMostShare * flops / static_cast<double>(threads)) break;
    flops -= largest;
  }
  wave.front().companions = wave.size() - 1;
}

}  // namespace

Waves single_file(size_t step_count, const Placement& placement) {
  Waves waves{.numbers = std::vector<size_t>(step_count), .lifetimes = lifetimes_of(placement)};
  std::iota(waves.numbers.begin(), waves.numbers.end(), 0);
  return waves;
}

Waves earliest_waves(std::span<const Step* const> steps, const SlotFacts& facts,
                     const Placement& placement) {
  const auto blocks_of = [&](std::span<const Slot> slots) {
    std::vector<size_t> blocks;
    for (const Slot slot : slots) {
      if (slot != kNoSlot && !facts.at(slot).constant)
        blocks.push_back(placement.place(slot).block);
    }
    return blocks;
  };
  Waves waves{.numbers = {}, .lifetimes = lifetimes_of(placement)};
  for (Lifetime& lifetime : waves.lifetimes)
    lifetime = {.bytes = lifetime.bytes, .first = std::numeric_limits<size_t>::max(), .last = 0};
  const auto keep_alive = [&](size_t block, size_t wave) {
    Lifetime& lifetime = waves.lifetimes[block];
    lifetime.first = std::min(lifetime.first, wave);
    lifetime.last = std::max(lifetime.last, wave);
  };

  // The first wave that may read each slot, and the first that may write to each block. Writers
  // with no reader between them need not wait for each other: they fill the parts of a whole.
  std::unordered_map<Slot, size_t> readable_from;
  std::vector<size_t> writable_from(placement.blocks().size());
  for (size_t index = 0; index < steps.size(); ++index) {
    const Step& step = *steps[index];
    const bool computes = !placement.is_view(index);
    size_t& wave = waves.numbers.emplace_back(0);
    for (const Slot slot : step.inputs) wave = std::max(wave, readable_from[slot]);
    if (computes) {
      const std::vector<size_t> written = blocks_of(step.outputs);
      for (const size_t block : written) wave = std::max(wave, writable_from[block]);
      for (const size_t block : written) keep_alive(block, wave);
      for (const size_t block : blocks_of(step.inputs)) {
        writable_from[block] = std::max(writable_from[block], wave + 1);
        keep_alive(block, wave);
      }
    }
    for (const Slot slot : step.outputs) {
      if (slot != kNoSlot) readable_from[slot] = computes ? wave + 1 : wave;
    }
  }
  return waves;
}

void group_calls(std::vector<Plan::Call>& calls, size_t threads) {
  std::ranges::stable_sort(
      calls, {}, [](const Plan::Call& call) { return std::pair(call.wave, -call.flops); });
  for (auto first = calls.begin(); first != calls.end();) {
    const auto last = std::ranges::upper_bound(calls, first->wave, {}, &Plan::Call::wave);
    choose_companions({first, last}, threads);
    first = last;
  }
}

}  // namespace kerf

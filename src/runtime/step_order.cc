// The best order is NP-hard to find. Two heuristics make up for each other: going depth first
// finishes a branch before it starts the next, and shrinking early helps where branches share.
#include "runtime/step_order.h"

#include <algorithm>
#include <numeric>
#include <queue>

#include "tensor/types.h"

namespace kerf {
namespace {

using Order = std::vector<size_t>;

constexpr size_t kNoStep = ~size_t{0};
/// The estimate knows nothing of views and scratch, and an exporter's order tends to keep data in
/// the caches. So another order must get the peak down to this share, and save this many bytes.
constexpr double kWorthwhileShare = 0.9;
constexpr double kWorthwhileBytes = 64 << 10;

class StepGraph {
 public:
  StepGraph(std::span<const Step> steps, std::span<const double> bytes)
      : steps_(steps),
        bytes_(bytes),
        inputs_(steps.size()),
        written_(steps.size()),
        writers_(bytes.size(), kNoStep),
        readers_(bytes.size()) {
    for (size_t step = 0; step < steps.size(); ++step) {
      for (const Slot slot : steps[step].inputs) {
        if (slot == kNoSlot || writers_[slot] == kNoStep) continue;
        if (!readers_[slot].empty() && readers_[slot].back() == step) continue;
        readers_[slot].push_back(step);
        inputs_[step].push_back(slot);
      }
      for (const Slot slot : steps[step].outputs) {
        if (slot == kNoSlot) continue;
        writers_[slot] = step;
        written_[step] += bytes[slot];
      }
    }
  }

  double peak_of(const Order& order) const {
    std::vector<size_t> unread = reader_counts();
    double alive = 0;
    double peak = 0;
    for (const size_t step : order) {
      double freed = 0;
      for (const Slot slot : inputs_[step]) freed += --unread[slot] == 0 ? bytes_[slot] : 0;
      const bool is_in_place = steps_[step].op->traits().elementwise && freed >= written_[step];
      peak = std::max(peak, is_in_place ? alive : alive + written_[step]);
      alive += kept_bytes(step) - freed;
    }
    return peak;
  }

  /// Computes each step's inputs one after the other. As in Sethi and Ullman's numbering, the one
  /// that needs most beyond its own result goes first, while least else is alive.
  Order depth_first() const {
    std::vector<Order> sources(steps_.size());
    std::vector<double> needs(steps_.size());
    for (size_t step = 0; step < steps_.size(); ++step) {
      for (const Slot slot : inputs_[step]) sources[step].push_back(writers_[slot]);
      std::ranges::stable_sort(sources[step], std::greater(),
                               [&](size_t source) { return needs[source] - written_[source]; });
      double held = 0;
      for (const size_t source : sources[step]) {
        needs[step] = std::max(needs[step], held + needs[source]);
        held += written_[source];
      }
      needs[step] = std::max(needs[step], held + written_[step]);
    }

    Order order;
    std::vector<bool> is_seen(steps_.size());
    std::vector<size_t> next_source(steps_.size());
    for (size_t root = 0; root < steps_.size(); ++root) {
      if (has_readers(root)) continue;
      for (Order path = {root}; !path.empty();) {
        const size_t step = path.back();
        if (next_source[step] == sources[step].size()) {
          order.push_back(step);
          path.pop_back();
        } else if (const size_t source = sources[step][next_source[step]++]; !is_seen[source]) {
          is_seen[source] = true;
          path.push_back(source);
        }
      }
    }
    return order;
  }

  /// Follows `base`, but takes a step as soon as it can run and frees at least what it writes.
  Order shrinking_early(const Order& base) const {
    std::vector<size_t> ranks(base.size());
    for (size_t rank = 0; rank < base.size(); ++rank) ranks[base[rank]] = rank;
    std::vector<size_t> unread = reader_counts();
    std::vector<size_t> awaited(steps_.size());
    std::vector<double> frees(steps_.size());
    std::vector<bool> is_done(steps_.size());

    // A step is offered again when it comes to free more. Its stale entry is skipped.
    using Offer = std::pair<bool, size_t>;
    std::priority_queue<Offer, std::vector<Offer>, std::greater<>> ready;
    const auto offer = [&](size_t step) {
      if (awaited[step] == 0) ready.emplace(frees[step] < written_[step], ranks[step]);
    };
    for (size_t step = 0; step < steps_.size(); ++step) {
      awaited[step] = inputs_[step].size();
      for (const Slot slot : inputs_[step]) frees[step] += unread[slot] == 1 ? bytes_[slot] : 0;
      offer(step);
    }

    Order order;
    while (!ready.empty()) {
      const size_t step = base[ready.top().second];
      ready.pop();
      if (is_done[step]) continue;
      is_done[step] = true;
      order.push_back(step);
      for (const Slot slot : inputs_[step]) {
        if (--unread[slot] != 1) continue;
        const size_t last =
            *std::ranges::find_if(readers_[slot], [&](size_t reader) { return !is_done[reader]; });
        frees[last] += bytes_[slot];
        offer(last);
      }
      for (const Slot slot : steps_[step].outputs) {
        if (slot == kNoSlot) continue;
        for (const size_t reader : readers_[slot]) {
          --awaited[reader];
          offer(reader);
        }
      }
    }
    return order;
  }

 private:
  std::vector<size_t> reader_counts() const {
    std::vector<size_t> counts;
    for (const Order& readers : readers_) counts.push_back(readers.size());
    return counts;
  }

  bool is_read(Slot slot) const { return slot != kNoSlot && !readers_[slot].empty(); }

  bool has_readers(size_t step) const {
    return std::ranges::any_of(steps_[step].outputs, [&](Slot slot) { return is_read(slot); });
  }

  double kept_bytes(size_t step) const {
    double bytes = 0;
    for (const Slot slot : steps_[step].outputs) bytes += is_read(slot) ? bytes_[slot] : 0;
    return bytes;
  }

  std::span<const Step> steps_;
  std::span<const double> bytes_;
  /// By step: the computed slots that it reads, each once, and the size of its results.
  std::vector<std::vector<Slot>> inputs_;
  std::vector<double> written_;
  /// By slot.
  std::vector<size_t> writers_;
  std::vector<Order> readers_;
};

}  // namespace

std::vector<size_t> order_for_low_peak(std::span<const Step> steps, std::span<const double> bytes) {
  const StepGraph graph(steps, bytes);
  Order given(steps.size());
  std::iota(given.begin(), given.end(), 0);
  const Order deep = graph.depth_first();

  Order best = given;
  const double given_peak = graph.peak_of(given);
  double peak_to_beat = std::min(kWorthwhileShare * given_peak, given_peak - kWorthwhileBytes);
  for (const Order& order : {graph.shrinking_early(given), deep, graph.shrinking_early(deep)}) {
    if (const double peak = graph.peak_of(order); peak < peak_to_beat) {
      best = order;
      peak_to_beat = peak;
    }
  }
  return best;
}

}  // namespace kerf

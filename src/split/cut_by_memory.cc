#include <algorithm>
#include <array>
#include <map>

#include "base/fail.h"
#include "base/text.h"
#include "split/positions.h"
#include "split/stage_builder.h"
#include "split/stage_memory.h"

namespace kerf::splitting {
namespace {

using Ends = std::vector<size_t>;

/// Searches for stages that fit. Each candidate is built, and planned by the engine.
class MemorySearch {
 public:
  MemorySearch(const CutProblem& problem, std::span<const size_t> sizes, int threads)
      : problem_(problem), positions_(problem), sizes_(sizes), threads_(threads) {
    positions_.require_room_for(sizes.size());
  }

  Cut cut() {
    // A wide cut can cost the next stage more than it spares this one, so both kinds are tried.
    const Ends anywhere = fill_stages(positions_.possible());
    const Ends narrow = fill_stages(positions_.narrow());
    const bool is_narrow =
        is_complete(narrow) && (!is_complete(anywhere) || narrow.size() <= anywhere.size());
    const Ends& fewest = is_narrow ? narrow : anywhere;
    if (!is_complete(fewest)) fail_after(anywhere);

    // Even stages leave room in each, where full ones leave it all in the last.
    std::vector<double> shares;
    for (size_t stage = 0; stage < fewest.size(); ++stage)
      shares.push_back(static_cast<double>(size_of(stage)));
    const Ends even = positions_.even_ends(shares, Balance::Weights);
    return positions_.cut_ending_at(all_fit(even) ? even : fewest);
  }

 private:
  bool has_devices() const { return sizes_.size() > 1; }
  size_t size_of(size_t stage) const { return sizes_[has_devices() ? stage : 0]; }
  size_t last_position() const { return problem_.nodes().size(); }
  bool is_complete(const Ends& ends) const {
    return !ends.empty() && ends.back() == last_position();
  }

  /// The memory of a stage of the nodes between two positions.
  size_t need(size_t begin, size_t end) {
    const auto [entry, is_new] = needs_.try_emplace({begin, end});
    if (!is_new) return entry->second;
    Ends ends = {begin, end, last_position()};
    if (end == last_position()) ends.pop_back();
    const Cut cut = positions_.cut_ending_at(ends);
    const Piece piece = divide(problem_.graph(), cut.assignment, cut.stage_count)[1];
    return entry->second =
               stage_memory(build_stage(problem_.model(), piece, ""), problem_.sized(), threads_);
  }

  bool all_fit(const Ends& ends) {
    for (size_t stage = 0; stage < ends.size(); ++stage) {
      if (need(stage == 0 ? 0 : ends[stage - 1], ends[stage]) > size_of(stage)) return false;
    }
    return true;
  }

  /// How many of the candidates a stage can reach, to within 0.4%. Need grows about evenly with the
  /// stage, and each trial takes a plan, so the next is placed by the needs of the earlier ones.
  size_t count_reachable(size_t begin, std::span<const size_t> candidates, size_t size) {
    struct Trial {
      size_t count;
      double need;
    };
    const auto room = static_cast<double>(size);
    Trial fitting{0, 0};
    std::optional<Trial> failing;
    const auto next_count = [&] {
      const auto known = static_cast<double>(fitting.count);
      if (!failing)
        return fitting.count == 0 ? 16 : known * std::clamp(1.1 * room / fitting.need, 1.5, 16.0);
      const double part = (room - fitting.need) / (failing->need - fitting.need);
      return known + std::clamp(part, 0.125, 0.875) * (static_cast<double>(failing->count) - known);
    };
    size_t most = candidates.size();
    while (fitting.count < most && !(failing && most - fitting.count <= fitting.count / 256)) {
      const size_t count = std::clamp(static_cast<size_t>(next_count()), fitting.count + 1, most);
      const Trial trial{count, static_cast<double>(need(begin, candidates[count - 1]))};
      if (trial.need <= room) {
        fitting = trial;
      } else {
        failing = trial;
        most = count - 1;
      }
    }
    return fitting.count;
  }

  /// Makes each stage as long as it can be. Stops short where no stage fits.
  Ends fill_stages(std::vector<size_t> positions) {
    positions.push_back(last_position());
    std::span<const size_t> ahead = positions;
    Ends ends;
    while (!ahead.empty() && !(has_devices() && ends.size() == sizes_.size())) {
      const size_t later_devices = has_devices() ? sizes_.size() - ends.size() - 1 : 0;
      const size_t count = count_reachable(
          ends.empty() ? 0 : ends.back(),
          ahead.first(ahead.size() - std::min(later_devices, ahead.size())), size_of(ends.size()));
      if (count == 0) break;
      ends.push_back(ahead[count - 1]);
      ahead = ahead.subspan(count);
    }
    return ends;
  }

  [[noreturn]] void fail_after(const Ends& ends) {
    const size_t begin = ends.empty() ? 0 : ends.back();
    if (has_devices() && ends.size() == sizes_.size()) {
      fail(ErrorCode::InvalidInput,
           "the {} devices are too small: from {} on, the model needs another {}; add a device, or "
           "raise the sizes",
           sizes_.size(), problem_.nodes()[begin]->describe(),
           format_size(need(begin, last_position())));
    }
    const std::vector<size_t>& possible = positions_.possible();
    const auto next = std::ranges::upper_bound(possible, begin);
    fail(ErrorCode::InvalidInput,
         "stage {} cannot run within {}: {} alone needs {}; raise the size, use smaller inputs, or "
         "run the model under a budget with `kerf run --memory`, which streams its weights",
         ends.size() + 1, format_size(size_of(ends.size())),
         begin < last_position() ? problem_.nodes()[begin]->describe() : "a session",
         format_size(need(begin, next == possible.end() ? last_position() : *next)));
  }

  const CutProblem& problem_;
  Positions positions_;
  std::span<const size_t> sizes_;
  int threads_;
  std::map<std::pair<size_t, size_t>, size_t> needs_;
};

}  // namespace

Cut cut_by_memory(const CutProblem& problem, std::span<const size_t> sizes, int threads) {
  if (std::ranges::count(sizes, 0) > 0)
    fail(ErrorCode::InvalidArgument, "a stage's memory is 0; give a size such as 64MB");
  return MemorySearch(problem, sizes, threads).cut();
}

}  // namespace kerf::splitting

#pragma once

#include <chrono>
#include <deque>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <unordered_set>
#include <variant>
#include <vector>

#include "base/mutex.h"
#include "kerf/tensor.h"

namespace kerf {

/// What an event is about. The events of one layer, in however many runs, share one.
struct TraceLabel {
  using Detail = std::variant<double, std::string, std::vector<std::string>, std::vector<Shape>>;

  /// It must be a literal, as must the details' keys.
  std::string_view category;
  std::string name;
  std::vector<std::pair<std::string_view, Detail>> details = {};
};

using TraceLabelPtr = std::shared_ptr<const TraceLabel>;

/// A record of where time and memory go. Work is recorded while a TraceScope names the trace, and
/// otherwise costs one look at a thread's variable. Thread-safe.
///
/// Its size is bounded: once it is full, events are dropped, and only the threads' totals go on.
class Trace {
 public:
  using Clock = std::chrono::steady_clock;

  struct Interval {
    Clock::time_point start;
    Clock::time_point end;
  };

  /// A span of one thread's time, or a counter's value.
  struct Event {
    const TraceLabel* label;
    Clock::time_point start;
    /// A span's nanoseconds, or a counter's bytes.
    int64_t amount;
    /// 0 for a counter.
    int thread;
  };

  /// Over all teams of threads: how long they lasted, and how much of that each member worked.
  struct ThreadTotals {
    Clock::duration elapsed = {};
    std::vector<Clock::duration> busy = {};
  };

  /// Some 3 MiB of events, and 20 MiB of JSON.
  static constexpr size_t kMostEvents = 100'000;

  explicit Trace(size_t most_events = kMostEvents) : most_events_(most_events) {}

  /// That of this thread's innermost TraceScope, or null.
  static Trace* current();
  /// Numbers the process's threads from 1, in the order in which they ask.
  static int this_thread();

  void add_span(const TraceLabelPtr& label, Interval interval, int thread = this_thread());
  void add_count(const TraceLabelPtr& label, Clock::time_point time, size_t bytes);
  /// Counts the process's resident memory, unless that was done a moment ago.
  void sample_memory();
  void add_team(Clock::duration elapsed, std::span<const Clock::duration> busy);

  Clock::time_point start() const { return start_; }
  /// Their labels live as long as the trace.
  std::vector<Event> events() const;
  size_t dropped_events() const;
  ThreadTotals thread_totals() const;

 private:
  void add(const TraceLabelPtr& label, const Event& event);
  bool is_full() const;

  const size_t most_events_;
  const Clock::time_point start_ = Clock::now();
  mutable Mutex mutex_;
  std::deque<Event> events_;
  std::unordered_set<TraceLabelPtr> labels_;
  size_t dropped_events_ = 0;
  Clock::time_point next_memory_sample_;
  ThreadTotals thread_totals_;
};

/// While it lives, this thread's work goes into the trace, or nowhere if that is null.
class TraceScope {
 public:
  explicit TraceScope(Trace* trace);
  ~TraceScope();
  TraceScope(const TraceScope&) = delete;
  TraceScope& operator=(const TraceScope&) = delete;

 private:
  Trace* outer_;
};

/// Records its own lifetime as a phase of the current trace, if there is one.
class TraceSpan {
 public:
  explicit TraceSpan(std::string_view name);
  ~TraceSpan();
  TraceSpan(const TraceSpan&) = delete;
  TraceSpan& operator=(const TraceSpan&) = delete;

 private:
  Trace* trace_ = Trace::current();
  TraceLabelPtr label_;
  Trace::Clock::time_point start_;
};

/// Returns what `work` does, as a phase of the current trace.
template <typename Work>
decltype(auto) traced(std::string_view name, const Work& work) {
  const TraceSpan span(name);
  return work();
}

}  // namespace kerf

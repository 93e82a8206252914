#include "base/trace.h"

#include <algorithm>
#include <atomic>
#include <new>
#include <utility>

#include "base/system.h"

namespace kerf {
namespace {

/// A label is many times larger than an event, and each new input shape brings its own.
constexpr size_t kEventsPerLabel = 5;
/// A sample takes some microseconds, which is longer than many layers do.
constexpr std::chrono::microseconds kMemorySamplePeriod{250};

thread_local Trace* current_trace = nullptr;

}  // namespace

Trace* Trace::current() { return current_trace; }

int Trace::this_thread() {
  static std::atomic<int> count = 0;
  thread_local const int number = ++count;
  return number;
}

void Trace::add_span(const TraceLabelPtr& label, Interval interval, int thread) {
  const std::chrono::nanoseconds duration = interval.end - interval.start;
  add(label, {label.get(), interval.start, duration.count(), thread});
}

void Trace::add_count(const TraceLabelPtr& label, Clock::time_point time, size_t bytes) {
  add(label, {label.get(), time, static_cast<int64_t>(bytes), 0});
}

void Trace::sample_memory() {
  static const auto label = std::make_shared<const TraceLabel>(TraceLabel{"Memory", "memory"});
  const Clock::time_point now = Clock::now();
  {
    const std::scoped_lock lock(mutex_);
    if (is_full() || now < next_memory_sample_) return;
    next_memory_sample_ = now + kMemorySamplePeriod;
  }
  add_count(label, now, current_resident_bytes());
}

void Trace::add_team(Clock::duration elapsed, std::span<const Clock::duration> busy) {
  const std::scoped_lock lock(mutex_);
  thread_totals_.elapsed += elapsed;
  thread_totals_.busy.resize(std::max(thread_totals_.busy.size(), busy.size()));
  for (size_t member = 0; member < busy.size(); ++member)
    thread_totals_.busy[member] += busy[member];
}

std::vector<Trace::Event> Trace::events() const {
  const std::scoped_lock lock(mutex_);
  return {events_.begin(), events_.end()};
}

size_t Trace::dropped_events() const {
  const std::scoped_lock lock(mutex_);
  return dropped_events_;
}

Trace::ThreadTotals Trace::thread_totals() const {
  const std::scoped_lock lock(mutex_);
  return thread_totals_;
}

void Trace::add(const TraceLabelPtr& label, const Event& event) {
  const std::scoped_lock lock(mutex_);
  if (is_full()) {
    ++dropped_events_;
    return;
  }
  try {
    labels_.insert(label);
    events_.push_back(event);
  } catch (const std::bad_alloc&) {
    ++dropped_events_;  // Destructors add events, so this must not throw.
  }
}

bool Trace::is_full() const {
  return events_.size() >= most_events_ || labels_.size() * kEventsPerLabel >= most_events_;
}

TraceScope::TraceScope(Trace* trace) : outer_(std::exchange(current_trace, trace)) {}

TraceScope::~TraceScope() { current_trace = outer_; }

TraceSpan::TraceSpan(std::string_view name) {
  if (!trace_) return;
  label_ = std::make_shared<const TraceLabel>(TraceLabel{"Session", std::string(name)});
  trace_->sample_memory();
  start_ = Trace::Clock::now();
}

TraceSpan::~TraceSpan() {
  if (!trace_) return;
  trace_->add_span(label_, {start_, Trace::Clock::now()});
  trace_->sample_memory();
}

}  // namespace kerf

#include "base/thread_pool.h"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <span>
#include <system_error>
#include <thread>
#include <utility>

#include "base/arithmetic.h"
#include "base/memory.h"
#include "base/stop.h"
#include "base/system.h"
#include "base/trace.h"

namespace kerf {

/// When one member of a team has worked. It is kept only if the team was made under a trace.
struct Timesheet {
  Trace* trace = nullptr;
  Trace::Clock::time_point joined = {};
  /// The thread that was this member in the last job, or 0 if none got to that in time.
  int thread = 0;
  Trace::Interval last_job = {};
  Trace::Clock::duration in_jobs = {};
  /// From the end of its own part of each job to the end of the whole.
  Trace::Clock::duration waiting = {};
};

/// The indices that one member starts on. Each has its own cache line.
struct alignas(kAlignment) Team::Share {
  std::atomic<size_t> next = 0;
  size_t end = 0;
  Timesheet timesheet;
};

namespace {

struct Job {
  FunctionRef<void(size_t, size_t)> task;
  std::span<Team::Share> shares;
  StopScope* stop_scope = Stop::scope();
  std::atomic<bool> failed = false;
  std::exception_ptr error = nullptr;

  void work(size_t member) noexcept {
    Timesheet& timesheet = shares[member].timesheet;
    if (!timesheet.trace) return take_tasks(member);
    const TraceScope scope(timesheet.trace);
    timesheet.thread = Trace::this_thread();
    timesheet.last_job.start = Trace::Clock::now();
    take_tasks(member);
    timesheet.last_job.end = Trace::Clock::now();
  }

  void take_tasks(size_t member) noexcept {
    const Stop::Adopted adopted(stop_scope);
    try {
      for (size_t i = 0; i < shares.size(); ++i) {
        Team::Share& share = shares[(member + i) % shares.size()];
        for (size_t index = share.next++; index < share.end; index = share.next++) {
          task(index, member);
          Stop::check();
        }
      }
    } catch (...) {
      if (!failed.exchange(true)) error = std::current_exception();
    }
  }
};

void trace_job(std::span<Team::Share> shares) {
  static const auto label = std::make_shared<const TraceLabel>(TraceLabel{"Thread", "busy"});
  const Trace::Clock::time_point now = Trace::Clock::now();
  for (Team::Share& share : shares) {
    Timesheet& timesheet = share.timesheet;
    if (timesheet.thread == 0) continue;
    timesheet.trace->add_span(label, timesheet.last_job, std::exchange(timesheet.thread, 0));
    timesheet.in_jobs += timesheet.last_job.end - timesheet.last_job.start;
    timesheet.waiting += now - timesheet.last_job.end;
  }
}

void trace_totals(std::span<const Team::Share> shares) {
  const Timesheet& caller = shares[0].timesheet;
  const Trace::Clock::duration elapsed = Trace::Clock::now() - caller.joined;
  // The caller also works between jobs.
  std::vector busy = {elapsed - caller.waiting};
  for (const Team::Share& share : shares.subspan(1)) busy.push_back(share.timesheet.in_jobs);
  caller.trace->add_team(elapsed, busy);
}

}  // namespace

/// One pooled thread and its mailbox.
class alignas(kAlignment) Team::Helper {
 public:
  void serve() {
    const DenormalsFlushed flushed;
    while (true) {
      await_job();
      State expected = State::Posted;
      if (!state_.compare_exchange_strong(expected, State::Working)) continue;
      job_->work(member_);
      state_ = State::Idle;
    }
  }

  void set_on_loan(bool on_loan) { on_loan_ = on_loan; }

  void post(Job& job, size_t member) {
    job_ = &job;
    member_ = member;
    state_ = State::Posted;
    if (asleep_) {
      const std::scoped_lock lock(mutex_);
      alarm_.notify_one();
    }
  }

  /// Takes back a job that the helper has not started, so nobody waits for it to wake up.
  void retract_or_await() {
    State expected = State::Posted;
    if (state_.compare_exchange_strong(expected, State::Idle)) return;
    for (size_t spins = 1; state_ != State::Idle; ++spins) {
      relax_processor();
      if (spins % kSpinsPerYield != 0) continue;
      Stop::poll();  // Only this thread can learn of an interruption.
      std::this_thread::yield();
    }
  }

 private:
  enum class State { Idle, Posted, Working };

  /// Yielding now and then lets a thread that shares this core get on with the work awaited.
  static constexpr size_t kSpinsPerYield = 1024;
  /// Longer than the serial stretches between a model's layers; waking takes some 50 microseconds.
  static constexpr std::chrono::microseconds kSpinTime{1000};

  void await_job() {
    const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
    for (size_t spins = 1; on_loan_; ++spins) {
      if (state_ == State::Posted) return;
      relax_processor();
      if (spins % kSpinsPerYield != 0) continue;
      if (std::chrono::steady_clock::now() > deadline) break;
      std::this_thread::yield();
    }
    std::unique_lock lock(mutex_);
    asleep_ = true;
    // Any wake-up goes back to spinning, even if its job was retracted: more jobs are coming.
    if (state_ != State::Posted) alarm_.wait(lock);
    asleep_ = false;
  }

  std::atomic<State> state_ = State::Idle;
  std::atomic<bool> on_loan_ = false;
  std::atomic<bool> asleep_ = false;
  Job* job_ = nullptr;
  size_t member_ = 0;
  std::mutex mutex_;
  std::condition_variable alarm_;
};

namespace {

/// The pool and its threads are never destroyed, so that a run may outlast main().
class Pool {
 public:
  static Pool& instance() {
    // The child of a fork has none of the threads, and perhaps a locked mutex: start afresh.
    static Pool* pool = [] {
      pthread_atfork(nullptr, nullptr, [] { pool = new Pool; });
      return new Pool;
    }();
    return *pool;
  }

  std::vector<Team::Helper*> lend(size_t wanted) {
    const std::scoped_lock lock(mutex_);
    while (started_ < wanted && start_helper()) ++started_;
    const auto first = idle_.end() - static_cast<ptrdiff_t>(std::min(wanted, idle_.size()));
    std::vector<Team::Helper*> lent(first, idle_.end());
    idle_.erase(first, idle_.end());
    for (Team::Helper* helper : lent) helper->set_on_loan(true);
    return lent;
  }

  void take_back(const std::vector<Team::Helper*>& helpers) {
    const std::scoped_lock lock(mutex_);
    for (Team::Helper* helper : helpers) {
      helper->set_on_loan(false);
      idle_.push_back(helper);
    }
  }

 private:
  /// False if the system has no thread to spare; the team is then smaller.
  bool start_helper() {
    auto helper = std::make_shared<Team::Helper>();
    try {
      std::thread([helper] { helper->serve(); }).detach();
    } catch (const std::system_error&) {
      return false;
    }
    idle_.push_back(helper.get());
    return true;
  }

  std::mutex mutex_;
  std::vector<Team::Helper*> idle_;
  size_t started_ = 0;
};

}  // namespace

Team::Team(size_t threads) {
  if (threads <= 1) return;
  shares_ = std::vector<Share>(threads);
  helpers_ = Pool::instance().lend(threads - 1);
  if (Trace* trace = Trace::current()) {
    for (Share& share : shares_) share.timesheet = {.trace = trace, .joined = Trace::Clock::now()};
  }
}

Team::~Team() {
  if (!helpers_.empty()) Pool::instance().take_back(helpers_);
  if (!shares_.empty() && shares_[0].timesheet.trace) trace_totals(shares_);
}

void Team::for_each(size_t count, FunctionRef<void(size_t, size_t)> task) {
  const size_t members = std::min(size(), count);
  if (members <= 1) {
    for (size_t index = 0; index < count; ++index) {
      task(index, 0);
      Stop::check();
    }
    return;
  }
  for (size_t member = 0; member < members; ++member) {
    shares_[member].next = count * member / members;
    shares_[member].end = count * (member + 1) / members;
  }
  Job job{.task = task, .shares = std::span(shares_).first(members)};
  for (size_t member = 1; member < members; ++member) helpers_[member - 1]->post(job, member);
  job.work(0);
  for (size_t member = 1; member < members; ++member) helpers_[member - 1]->retract_or_await();
  if (shares_[0].timesheet.trace) trace_job(job.shares);
  if (job.error) std::rethrow_exception(job.error);
}

void Team::for_ranges(size_t count, size_t cost, FunctionRef<void(size_t, size_t)> task) {
  // A range takes a few microseconds at least, several times the cost of handing it over.
  constexpr size_t kLeastElements = 16384;
  constexpr size_t kRangesPerMember = 4;
  if (count == 0) return;
  const size_t least = ceil_divide(kLeastElements, std::max<size_t>(cost, 1));
  const size_t most = size() == 1 ? 1 : size() * kRangesPerMember;
  const size_t length = ceil_divide(count, std::clamp<size_t>(count / least, 1, most));
  for_each(ceil_divide(count, length), [&](size_t index, size_t /*member*/) {
    task(index * length, std::min(count, (index + 1) * length));
  });
}

}  // namespace kerf

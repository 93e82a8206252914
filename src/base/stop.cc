#include "base/stop.h"

#include <ctime>
#include <utility>

#include "base/fail.h"

namespace kerf {
namespace {

using Seconds = std::chrono::duration<double>;

thread_local StopScope* innermost_scope = nullptr;

/// It may be some milliseconds behind, and is cheap enough to read before each small task.
Seconds coarse_time() {
  timespec now{};
#ifdef CLOCK_MONOTONIC_COARSE
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
#else
  clock_gettime(CLOCK_MONOTONIC, &now);
#endif
  return std::chrono::seconds(now.tv_sec) + Seconds(std::chrono::nanoseconds(now.tv_nsec));
}

/// On the same scale, so that no time limit ends early.
Seconds exact_time() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return std::chrono::seconds(now.tv_sec) + Seconds(std::chrono::nanoseconds(now.tv_nsec));
}

}  // namespace

StopScope::StopScope(StopOptions options)
    : options_(std::move(options)),
      outer_(innermost_scope),
      owner_(std::this_thread::get_id()),
      start_(options_.time_limit ? exact_time() : coarse_time()),
      last_asked_(start_) {
  if (options_.time_limit && !(options_.time_limit->count() > 0)) {
    fail(ErrorCode::InvalidArgument, "the time limit is {}; give a number of seconds above 0",
         options_.time_limit->count());
  }
  innermost_scope = this;
}

StopScope::~StopScope() { innermost_scope = outer_; }

StopScope::Reason Stop::find_reason(StopScope& scope) noexcept {
  using enum StopScope::Reason;
  constexpr Seconds kAskingInterval{0.05};
  const StopOptions& options = scope.options_;
  if (options.cancellation && options.cancellation->is_cancelled()) return Cancelled;
  if (!options.time_limit && !options.is_interrupted) return None;
  const Seconds now = coarse_time();
  if (options.time_limit && now - scope.start_ >= *options.time_limit) return TimeIsUp;
  if (!options.is_interrupted || scope.owner_ != std::this_thread::get_id() ||
      now - scope.last_asked_ < kAskingInterval)
    return None;
  scope.last_asked_ = now;
  // The answer may come from the user's code, whose own use of Kerf is no part of this work.
  const Adopted apart(nullptr);
  return options.is_interrupted() ? Interrupted : None;
}

void Stop::poll() noexcept {
  for (StopScope* scope = innermost_scope; scope; scope = scope->outer_) {
    if (scope->reason_ != StopScope::Reason::None) return;
    const StopScope::Reason reason = find_reason(*scope);
    if (reason != StopScope::Reason::None) scope->reason_ = reason;
  }
}

void Stop::rethrow() {
  for (const StopScope* scope = innermost_scope; scope; scope = scope->outer_) {
    switch (scope->reason_.load()) {
      case StopScope::Reason::None: break;
      case StopScope::Reason::Cancelled: fail(ErrorCode::Cancelled, "the work was cancelled");
      case StopScope::Reason::Interrupted: fail(ErrorCode::Cancelled, "the work was interrupted");
      case StopScope::Reason::TimeIsUp:
        fail(ErrorCode::Cancelled,
             "the time limit of {:g} s is reached; raise it, or look for a Loop that never ends",
             scope->options_.time_limit->count());
    }
  }
}

void Stop::check() {
  if (!innermost_scope) return;
  poll();
  rethrow();
}

StopScope* Stop::scope() { return innermost_scope; }

Stop::Adopted::Adopted(StopScope* scope) : own_(std::exchange(innermost_scope, scope)) {}

Stop::Adopted::~Adopted() { innermost_scope = own_; }

}  // namespace kerf

#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <thread>

#include "kerf/export.h"

namespace kerf {

/// A switch that ends work on other threads. Its copies are the same switch.
class Cancellation {
 public:
  /// Any thread may call it, and so may a signal handler. It lasts until reset().
  void cancel() const noexcept { *is_cancelled_ = true; }
  void reset() const noexcept { *is_cancelled_ = false; }
  bool is_cancelled() const noexcept { return *is_cancelled_; }

 private:
  std::shared_ptr<std::atomic<bool>> is_cancelled_ = std::make_shared<std::atomic<bool>>(false);
};

/// When work ends early, with an Error whose code is Cancelled. Sessions stay usable, and files
/// that were being replaced stay as they were.
struct StopOptions {
  std::optional<Cancellation> cancellation = {};
  std::optional<std::chrono::duration<double>> time_limit = {};
  /// Asked some twenty times a second, and only on the calling thread. It must not throw.
  std::function<bool()> is_interrupted = {};
};

/// While it lives, the options apply to all that this thread asks of Kerf, such as a split with its
/// verification. The time counts from here. Scopes may nest, and then all of them apply.
class KERF_API StopScope {
 public:
  explicit StopScope(StopOptions options);
  ~StopScope();
  StopScope(const StopScope&) = delete;
  StopScope& operator=(const StopScope&) = delete;

 private:
  friend class Stop;
  enum class Reason { None, Cancelled, TimeIsUp, Interrupted };

  StopOptions options_;
  StopScope* outer_;
  std::thread::id owner_;
  std::chrono::duration<double> start_;
  std::chrono::duration<double> last_asked_;
  std::atomic<Reason> reason_ = Reason::None;
};

}  // namespace kerf

#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "kerf/cancellation.h"
#include "kerf/verification.h"

namespace kerf::cli {

/// While it lives, a terminal on standard error has a line about this thread's work: a bar while
/// progress() is told of a task, and else `activity`, each with the seconds so far.
class ProgressBar {
 public:
  explicit ProgressBar(std::string activity);
  ~ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;

  /// Null unless there is a terminal. It must not be called after this has gone.
  Progress progress();

 private:
  using Clock = std::chrono::steady_clock;

  void draw();
  void replace_line(const std::string& line);

  std::string activity_;
  /// Empty between tasks.
  std::string bar_;
  std::string line_;
  Clock::time_point start_ = Clock::now();
  /// Long work asks it often whether to stop, and so keeps the seconds going.
  std::optional<StopScope> ticks_;
};

/// Returns `work(progress)`, and removes the line before the caller prints anything.
template <typename Work>
auto with_progress(const std::string& activity, const Work& work) {
  ProgressBar bar(activity);
  return work(bar.progress());
}

}  // namespace kerf::cli

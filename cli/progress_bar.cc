#include "progress_bar.h"

#include <unistd.h>

#include <iostream>

namespace kerf::cli {
namespace {

std::string format_bar(std::string_view task, double fraction) {
  constexpr size_t kWidth = 30;
  const auto filled = static_cast<size_t>(fraction * kWidth);
  return std::string(task) + " [" + std::string(filled, '#') + std::string(kWidth - filled, '.') +
         "] " + std::to_string(static_cast<int>(fraction * 100)) + "%";
}

}  // namespace

ProgressBar::ProgressBar(std::string activity) : activity_(std::move(activity)) {
  if (isatty(STDERR_FILENO) == 0) return;
  const auto tick = [this] {
    draw();
    return false;
  };
  ticks_.emplace(StopOptions{.is_interrupted = tick});
  draw();
}

ProgressBar::~ProgressBar() { replace_line(""); }

Progress ProgressBar::progress() {
  if (!ticks_) return nullptr;
  return [this](std::string_view task, double fraction) {
    bar_ = fraction < 1 ? format_bar(task, fraction) : "";
    draw();
  };
}

void ProgressBar::draw() {
  const auto seconds = (Clock::now() - start_) / std::chrono::seconds(1);
  replace_line((bar_.empty() ? activity_ + "..." : bar_) +
               (seconds > 0 ? " " + std::to_string(seconds) + " s" : ""));
}

void ProgressBar::replace_line(const std::string& line) {
  if (line == line_) return;
  const std::string erasure = line_.empty() ? "" : '\r' + std::string(line_.size(), ' ') + '\r';
  std::cerr << erasure + line << std::flush;
  line_ = line;
}

}  // namespace kerf::cli

#include "progress_bar.h"

#include <unistd.h>

#include <iostream>
#include <memory>

namespace kerf::cli {
namespace {

class Bar {
 public:
  Bar() = default;
  Bar(const Bar&) = delete;
  Bar& operator=(const Bar&) = delete;
  ~Bar() { replace_line(""); }

  void show(std::string_view task, double fraction) {
    constexpr size_t kWidth = 30;
    if (fraction >= 1) return replace_line("");
    const auto filled = static_cast<size_t>(fraction * kWidth);
    replace_line(std::string(task) + " [" + std::string(filled, '#') +
                 std::string(kWidth - filled, '.') + "] " +
                 std::to_string(static_cast<int>(fraction * 100)) + "%");
  }

 private:
  void replace_line(const std::string& line) {
    if (length_ > 0) std::cerr << '\r' << std::string(length_, ' ') << '\r';
    std::cerr << line << std::flush;
    length_ = line.size();
  }

  size_t length_ = 0;
};

}  // namespace

Progress progress_bar() {
  if (isatty(STDERR_FILENO) == 0) return nullptr;
  return [bar = std::make_shared<Bar>()](std::string_view task, double fraction) {
    bar->show(task, fraction);
  };
}

}  // namespace kerf::cli

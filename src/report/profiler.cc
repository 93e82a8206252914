#include "report/profiler.h"

#include <array>
#include <atomic>
#include <ctime>

#include "base/atomic_file.h"
#include "base/fail.h"
#include "base/process.h"
#include "base/stop.h"
#include "report/chrome_trace.h"

namespace kerf {
namespace {

/// The time comes first, as in ONNX Runtime. The rest keeps sessions of the same second apart.
std::string unique_suffix() {
  static std::atomic<size_t> count = 0;
  const std::tm local = local_time();
  std::array<char, 32> time{};
  std::strftime(time.data(), time.size(), "%Y-%m-%d_%H-%M-%S", &local);
  return fmt::format("_{}_{}_{}.json", time.data(), process_id(), ++count);
}

std::string place() { return "cannot save the profile"; }

}  // namespace

Profiler::Profiler(const SessionOptions& options) {
  if (!options.enable_profiling) return;
  path_ = std::filesystem::absolute(options.profile_file.empty()
                                        ? options.profile_file_prefix + unique_suffix()
                                        : options.profile_file.string());
  with_context(place, [&] { const AtomicFile trial(path_); });
  trace_ = std::make_shared<Trace>();
}

Profiler::~Profiler() {
  // A session that could not be opened leaves no file.
  if (std::uncaught_exceptions() > 0) return;
  try {
    end();
  } catch (const std::exception& error) {
    fmt::print(stderr, "kerf: warning: {}\n", error.what());
  }
}

std::filesystem::path Profiler::end() {
  const std::scoped_lock lock(mutex_);
  if (!trace_) return {};
  const Stop::Adopted unstoppable(nullptr);  // The trace of a run that was stopped is wanted too.
  with_context(place, [&] { write_chrome_trace(*trace_, path_); });
  trace_.reset();
  return path_;
}

std::shared_ptr<Trace> Profiler::trace() const {
  if (path_.empty()) return nullptr;
  const std::scoped_lock lock(mutex_);
  return trace_;
}

}  // namespace kerf

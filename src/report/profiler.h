#pragma once

#include <filesystem>
#include <memory>

#include "base/mutex.h"
#include "base/trace.h"
#include "kerf/session_options.h"

namespace kerf {

/// A session's trace, and the file that it goes to. Thread-safe.
class Profiler {
 public:
  /// Does nothing unless the options enable profiling. Throws if the file cannot be written, so
  /// that no measurement is lost.
  explicit Profiler(const SessionOptions& options);
  /// Ends it, if nobody has.
  ~Profiler();
  Profiler(const Profiler&) = delete;
  Profiler& operator=(const Profiler&) = delete;

  /// Returns what `work` does, and traces it unless profiling is off or has ended.
  template <typename Work>
  decltype(auto) record(const Work& work) const {
    const std::shared_ptr<Trace> held = trace();
    const TraceScope scope(held.get());
    return work();
  }

  /// Writes the trace, and returns its path. That is empty if profiling is off or has ended.
  std::filesystem::path end();

 private:
  std::shared_ptr<Trace> trace() const;

  /// Empty if profiling is off.
  std::filesystem::path path_;
  mutable Mutex mutex_;
  std::shared_ptr<Trace> trace_;
};

}  // namespace kerf

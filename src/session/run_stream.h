#pragma once

#include <deque>
#include <exception>
#include <functional>
#include <future>
#include <memory>
#include <optional>
#include <vector>

#include "kerf/result_stream.h"

namespace kerf {

/// Runs several of a stream's inputs at once, and gives the results in order. The public
/// kerf::ResultStream is a handle to one. One thread at a time may use it.
///
/// Each run has a lane, a thread that takes it through all the stages, so one input is in a later
/// stage while the next is in an earlier one. A thread for each stage would overlap them too, but
/// would hold the whole stream to the pace of the slowest.
class RunStream {
 public:
  using Results = std::vector<Tensor>;
  /// Makes one run on this many threads. It is called from several threads at once.
  using Run = std::function<Results(const TensorMap& inputs, size_t threads)>;

  /// The lanes share out `threads`. With one lane, each run is made by the caller of next().
  RunStream(InputSource source, Run run, size_t lanes, size_t threads);
  ~RunStream();

  /// As ResultStream::next() describes.
  std::optional<Results> next();

  /// Cancels the runs that are under way, waits for their end, and drops the others.
  void close();

 private:
  class Lanes;

  /// Starts runs until there is one for each lane and one in reserve, or the source has no more.
  void fill();
  std::optional<Results> take();

  /// Null once it has ended.
  InputSource source_;
  /// It is thrown once the results of the inputs before it have been taken.
  std::exception_ptr source_error_;
  Run run_;
  size_t threads_;
  /// Null if there is only one, and once closed.
  std::unique_ptr<Lanes> lanes_;
  /// The oldest first.
  std::deque<std::future<Results>> pending_;
};

}  // namespace kerf

#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "kerf/tensor.h"

namespace kerf {

class RunStream;

/// Gives the inputs of the next run, or nothing at the end. It is called only from within
/// ResultStream::next(), on that thread, and may reuse its buffers from call to call.
using InputSource = std::function<std::optional<TensorMap>()>;

/// What Session::run_stream() computes, and how far ahead.
struct StreamOptions {
  /// The tensors to compute. If empty, they are the session's outputs.
  std::vector<std::string> outputs = {};
  /// How many runs go on at once; they share the session's threads, with at least one each. The
  /// source is read at most this many inputs ahead of the one whose results come next, and with 1,
  /// not at all. 0 stands for a run for each stage, but at most one for each thread and at least 2.
  /// Under a memory budget, and with one stage at a time, it is always 1.
  int concurrent_runs = 0;
};

/// The results of a stream of inputs, in their order. Session::run_stream() makes one, which keeps
/// its session alive. One thread at a time may use it.
class KERF_API ResultStream {
 public:
  ResultStream(ResultStream&& other) noexcept;
  ResultStream& operator=(ResultStream&& other) noexcept;
  /// Closes it.
  ~ResultStream();

  /// What Session::run() gives for the next input, or nothing at the end. What a run or the source
  /// throws is thrown here in its turn, after all earlier results, and ends the stream.
  std::optional<std::vector<Tensor>> next();

  /// Ends it early: cancels the runs that are under way, and starts no more.
  void close();

  /// For Kerf's own use.
  explicit ResultStream(std::unique_ptr<RunStream> stream);

 private:
  std::unique_ptr<RunStream> stream_;
};

}  // namespace kerf

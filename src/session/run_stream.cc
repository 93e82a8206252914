#include "session/run_stream.h"

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <system_error>
#include <thread>
#include <tuple>
#include <utility>

#include "base/fail.h"
#include "base/process.h"
#include "base/stop.h"
#include "base/thread_pool.h"

namespace kerf {

/// Threads that start tasks in the order in which they were given.
class RunStream::Lanes {
 public:
  /// It gets its lane's share of the threads.
  using Task = std::packaged_task<Results(size_t threads)>;

  Lanes(size_t count, size_t threads) {
    // The pool grows only to the largest team, and the lanes need helpers for all of theirs.
    const Team all_helpers(std::max(threads, count) - count + 1);
    try {
      for (size_t lane = 0; lane < count; ++lane)
        threads_.emplace_back(&Lanes::serve, this, std::max<size_t>((threads + lane) / count, 1));
    } catch (const std::system_error& error) {
      stop();
      fail(ErrorCode::OutOfMemory, "cannot start {} threads for a stream: {}; ask for fewer runs",
           count, error.code().message());
    }
  }

  ~Lanes() { stop(); }

  size_t size() const { return threads_.size(); }

  /// False in the child of a fork, which has none of the threads.
  bool is_in_this_process() const { return process_ == process_id(); }

  std::future<Results> submit(Task task) {
    const std::scoped_lock lock(mutex_);
    changed_.notify_one();
    return waiting_.emplace_back(std::move(task)).get_future();
  }

 private:
  void serve(size_t threads) {
    const StopScope scope({.cancellation = cancellation_});
    while (std::optional<Task> task = await_task()) (*task)(threads);
  }

  std::optional<Task> await_task() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return is_stopped_ || !waiting_.empty(); });
    if (is_stopped_) return std::nullopt;
    Task task = std::move(waiting_.front());
    waiting_.pop_front();
    return task;
  }

  void stop() {
    cancellation_.cancel();
    {
      const std::scoped_lock lock(mutex_);
      is_stopped_ = true;
    }
    changed_.notify_all();
    for (std::thread& thread : threads_) thread.join();
  }

  int64_t process_ = process_id();
  Cancellation cancellation_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Task> waiting_;
  bool is_stopped_ = false;
  std::vector<std::thread> threads_;
};

RunStream::RunStream(InputSource source, Run run, size_t lanes, size_t threads)
    : source_(std::move(source)),
      run_(std::move(run)),
      threads_(threads),
      lanes_(lanes > 1 ? std::make_unique<Lanes>(lanes, threads) : nullptr) {}

RunStream::~RunStream() { close(); }

void RunStream::close() {
  // Threads that a fork left behind cannot be joined, nor their locks destroyed.
  if (lanes_ && !lanes_->is_in_this_process()) std::ignore = lanes_.release();
  lanes_.reset();
  pending_.clear();
  source_ = nullptr;
  source_error_ = nullptr;
}

std::optional<RunStream::Results> RunStream::next() {
  try {
    std::optional<Results> results = take();
    if (!results) close();
    return results;
  } catch (...) {
    close();
    throw;
  }
}

std::optional<RunStream::Results> RunStream::take() {
  if (!lanes_) {
    const std::optional<TensorMap> inputs = source_ ? source_() : std::nullopt;
    return inputs ? std::optional(run_(*inputs, threads_)) : std::nullopt;
  }
  if (!lanes_->is_in_this_process()) {
    fail(ErrorCode::InvalidArgument,
         "the stream was started before this process was forked; start a new one here");
  }
  fill();
  if (pending_.empty()) {
    if (source_error_) std::rethrow_exception(source_error_);
    return std::nullopt;
  }
  while (pending_.front().wait_for(Stop::kPollInterval) == std::future_status::timeout)
    Stop::check();
  Results results = pending_.front().get();
  pending_.pop_front();
  return results;
}

void RunStream::fill() {
  try {
    while (source_ && pending_.size() <= lanes_->size()) {
      std::optional<TensorMap> inputs = source_();
      if (!inputs) {
        source_ = nullptr;
        return;
      }
      // A source may fill the same buffer with its next frame while this one is still being read.
      for (auto& [name, tensor] : *inputs) tensor = tensor.clone();
      pending_.push_back(lanes_->submit(Lanes::Task(
          [this, own = std::move(*inputs)](size_t threads) { return run_(own, threads); })));
    }
  } catch (...) {
    source_error_ = std::current_exception();
    source_ = nullptr;
  }
}

}  // namespace kerf

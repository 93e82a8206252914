#include "base/mutex.h"

#include <pthread.h>

#include <chrono>
#include <thread>

#include "base/fail.h"
#include "base/stop.h"

namespace kerf {
namespace {

using namespace std::chrono_literals;

/// The number of forks between the first process and this one.
std::atomic<unsigned> process_generation = 0;
std::atomic<int> forks_under_way = 0;
/// The threads that hold a Mutex, or wait for one.
std::atomic<int> locking_threads = 0;
thread_local int locks_of_this_thread = 0;

int own_share() { return locks_of_this_thread > 0 ? 1 : 0; }

void before_fork() {
  ++forks_under_way;
  const auto deadline = std::chrono::steady_clock::now() + 1s;
  while (locking_threads > own_share() && std::chrono::steady_clock::now() < deadline)
    std::this_thread::sleep_for(50us);
}

void after_fork_in_child() {
  ++process_generation;
  forks_under_way = 0;
  locking_threads = own_share();
}

[[maybe_unused]] const int fork_handlers =
    pthread_atfork(before_fork, [] { --forks_under_way; }, after_fork_in_child);

void begin_locking() {
  if (locks_of_this_thread++ > 0) return;
  for (++locking_threads; forks_under_way > 0; ++locking_threads) {
    --locking_threads;
    std::this_thread::sleep_for(50us);
  }
}

void end_locking() {
  if (--locks_of_this_thread == 0) --locking_threads;
}

/// Whether a lock that is taken was inherited so. One that has only just been taken here may not
/// have its mark yet.
bool is_inherited(const std::atomic<unsigned>& generation) {
  for (int looks = 0; looks < 1000; ++looks) {
    if (generation == process_generation) return false;
    std::this_thread::sleep_for(1ms);
  }
  return true;
}

[[noreturn]] void refuse_inherited_lock() {
  fail(ErrorCode::InvalidArgument,
       "this process was forked while another thread was busy with the session; create a new "
       "session here, or fork between runs");
}

}  // namespace

void Mutex::lock() {
  begin_locking();
  if (!mutex_.try_lock()) {
    if (is_inherited(generation_)) {
      end_locking();
      refuse_inherited_lock();
    }
    mutex_.lock();
  }
  generation_ = process_generation.load();
}

void Mutex::unlock() {
  mutex_.unlock();
  end_locking();
}

void Turn::lock() {
  while (!mutex_.try_lock_until(std::chrono::system_clock::now() + Stop::kPollInterval)) {
    if (is_inherited(generation_)) refuse_inherited_lock();
    Stop::check();
  }
  generation_ = process_generation.load();
}

}  // namespace kerf

#pragma once

#include <atomic>
#include <mutex>

/// Locks that a fork cannot leave locked for ever. The child has only the thread that forked, so it
/// would wait in vain for a plain mutex that another thread held at that moment.
namespace kerf {

/// For brief work. A fork waits until no other thread holds one, but for a second at most.
class Mutex {
 public:
  /// Throws in a child process that has inherited it locked.
  void lock();
  void unlock();

 private:
  std::mutex mutex_;
  /// Of the process that last locked it.
  std::atomic<unsigned> generation_ = 0;
};

/// For a whole run. A fork does not wait for it.
class Turn {
 public:
  /// Throws as Mutex::lock() does, and as Stop::check() does while it waits.
  void lock();
  void unlock() { mutex_.unlock(); }

 private:
  std::timed_mutex mutex_;
  std::atomic<unsigned> generation_ = 0;
};

}  // namespace kerf

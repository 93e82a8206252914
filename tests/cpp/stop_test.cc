#include "base/stop.h"

#include <gmock/gmock.h>
#include <sys/wait.h>
#include <unistd.h>

#include <future>
#include <thread>

#include "api/guard.h"
#include "base/mutex.h"
#include "base/thread_pool.h"

namespace kerf {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::ThrowsMessage;

[[noreturn]] void work_for_ever() {
  while (true) Stop::check();
}

TEST(Stop, AnOuterScopeAppliesToo) {
  const StopScope outer({.time_limit = 5ms});
  const StopScope inner({.time_limit = 1h});
  EXPECT_THAT(work_for_ever, ThrowsMessage<Error>(HasSubstr("time limit of 0.005 s")));
}

TEST(Stop, EndsWithItsScope) {
  const Cancellation cancellation;
  cancellation.cancel();
  {
    const StopScope scope({.cancellation = cancellation});
    EXPECT_THROW(Stop::check(), Error);
  }
  EXPECT_NO_THROW(Stop::check());
}

TEST(Stop, IsNotLostWhereItsErrorIsCaught) {
  const StopScope scope({.time_limit = 1ms});
  const auto careless = [] {
    try {
      work_for_ever();
    } catch (const Error&) {
      return 1;
    }
  };
  EXPECT_THAT([&] { guarded(careless); }, ThrowsMessage<Error>(HasSubstr("time limit")));
}

TEST(Team, PassesAnInterruptionOnToItsHelpers) {
  const std::thread::id caller = std::this_thread::get_id();
  const StopScope scope({.is_interrupted = [&] {
    EXPECT_EQ(std::this_thread::get_id(), caller);
    return true;
  }});
  Team team(2);
  std::atomic<bool> has_started = false;
  const auto task = [&](size_t /*index*/, size_t member) {
    if (member == 0) return has_started.wait(false);
    has_started = true;
    has_started.notify_all();
    work_for_ever();
  };
  EXPECT_THAT([&] { team.for_each(2, task); }, ThrowsMessage<Error>(HasSubstr("interrupted")));
}

/// Holds a lock on another thread until it is released.
template <typename Lock>
class Holder {
 public:
  explicit Holder(Lock& lock, std::chrono::milliseconds longest = 1h)
      : thread_([&, longest] {
          const std::scoped_lock held(lock);
          has_locked_.set_value();
          released_.get_future().wait_for(longest);
        }) {
    locking_.wait();
  }
  ~Holder() {
    released_.set_value();
    thread_.join();
  }

 private:
  std::promise<void> has_locked_;
  std::future<void> locking_ = has_locked_.get_future();
  std::promise<void> released_;
  std::thread thread_;
};

/// Whether a child process gets the lock, or else is told why it cannot.
template <typename Lock>
bool child_can_take(Lock& lock) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    try {
      lock.lock();
      _exit(0);
    } catch (const Error& error) {
      _exit(std::string(error.what()).find("create a new session") == std::string::npos ? 2 : 1);
    }
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_TRUE(WIFEXITED(status) && WEXITSTATUS(status) <= 1);
  return status == 0;
}

TEST(ForkedLock, IsFreeIfItsWorkWasBrief) {
  Mutex mutex;
  const Holder holder(mutex, 20ms);
  EXPECT_TRUE(child_can_take(mutex));
}

TEST(ForkedLock, IsRefusedAndNotAwaitedOtherwise) {
  Mutex mutex;
  Turn turn;
  const Holder first(mutex);
  const Holder second(turn);
  EXPECT_FALSE(child_can_take(mutex));
  EXPECT_FALSE(child_can_take(turn));
}

TEST(Stop, EndsTheWaitForATurn) {
  Turn turn;
  const Holder holder(turn);
  const StopScope scope({.time_limit = 1ms});
  EXPECT_THAT([&] { turn.lock(); }, ThrowsMessage<Error>(HasSubstr("time limit")));
}

}  // namespace
}  // namespace kerf

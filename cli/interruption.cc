#include "interruption.h"

#include <unistd.h>

#include <atomic>
#include <csignal>

namespace kerf::cli {
namespace {

/// Never destroyed, since a signal may come while the process exits.
const Cancellation& cancellation = *new Cancellation;
std::atomic<int> first_signal = 0;

void handle(int signal) {
  constexpr unsigned kGraceSeconds = 2;
  if (int none = 0; !first_signal.compare_exchange_strong(none, signal)) return pass_on_signal();
  cancellation.cancel();
  std::signal(SIGALRM, handle);
  alarm(kGraceSeconds);
}

}  // namespace

Cancellation cancel_on_signals() {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    // What nohup, or a shell's &, has made this process ignore stays ignored.
    if (std::signal(signal, handle) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
  return cancellation;
}

void pass_on_signal() {
  if (first_signal == 0) return;
  std::signal(first_signal, SIG_DFL);
  std::raise(first_signal);
}

}  // namespace kerf::cli

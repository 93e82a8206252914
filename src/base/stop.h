#pragma once

#include "kerf/cancellation.h"

namespace kerf {

/// How long work learns that it is to end: from the StopScopes of its thread. Without any, a check
/// costs one look at a thread's variable.
class Stop {
 public:
  /// For a thread that waits for others.
  static constexpr std::chrono::milliseconds kPollInterval{10};

  /// Throws an Error with the code Cancelled if the work is to end.
  static void check();
  /// Notes that for the next check(), on this thread or on one that works for it.
  static void poll() noexcept;
  /// Throws if one of those two has found a reason, whose Error may have been taken for a fault of
  /// the model on its way up.
  static void rethrow();

  /// This thread's innermost scope, or null.
  static StopScope* scope();

  /// While it lives, this thread works under another thread's scope.
  class Adopted {
   public:
    explicit Adopted(StopScope* scope);
    ~Adopted();
    Adopted(const Adopted&) = delete;
    Adopted& operator=(const Adopted&) = delete;

   private:
    StopScope* own_;
  };

 private:
  static StopScope::Reason find_reason(StopScope& scope) noexcept;
};

}  // namespace kerf

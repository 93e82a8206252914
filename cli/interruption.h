#pragma once

#include "kerf/cancellation.h"

namespace kerf::cli {

/// From now on, Ctrl-C and a request to terminate cancel the result, so that a command removes what
/// it has half written. A second one ends the process at once, and so does a wait of two seconds.
Cancellation cancel_on_signals();

/// If such a signal has come, ends the process by it, as a shell expects.
void pass_on_signal();

}  // namespace kerf::cli

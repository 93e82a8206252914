#pragma once

#include "kerf/verification.h"

namespace kerf::cli {

/// Draws a bar on standard error, and removes it when the task is done or the last copy of the
/// function goes. Null unless standard error is a terminal.
Progress progress_bar();

}  // namespace kerf::cli

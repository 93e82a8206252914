#pragma once

#include <nanobind/nanobind.h>

#include "kerf/cancellation.h"

namespace kerf::python {

/// While it lives, other threads may run Python. On the main thread Python's signal handlers still
/// run, and one that raises, as Ctrl-C's does, stops the work.
class Unlocked {
 public:
  Unlocked();

 private:
  StopScope scope_;
  nanobind::gil_scoped_release release_;
};

using WithoutGil = nanobind::call_guard<Unlocked>;

/// Raises in Python what a signal handler has raised during this thread's last call, if anything.
bool raise_interruption();

/// Call it once, as the module is imported.
void find_main_thread();

}  // namespace kerf::python

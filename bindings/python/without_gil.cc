#include "without_gil.h"

#include <pthread.h>

#include <optional>

namespace kerf::python {
namespace {

namespace nb = nanobind;

/// Only there does Python handle signals, so no other thread need wait for the GIL to ask.
unsigned long main_thread = 0;
/// The main thread's alone. Never destroyed, since the interpreter is gone by then.
std::optional<nb::python_error>& interruption = *new std::optional<nb::python_error>;

bool is_main_thread() { return PyThread_get_thread_ident() == main_thread; }

bool handle_signals() {
  const nb::gil_scoped_acquire gil;
  if (PyErr_CheckSignals() == 0) return false;
  interruption.emplace();
  return true;
}

}  // namespace

Unlocked::Unlocked() : scope_({.is_interrupted = is_main_thread() ? handle_signals : nullptr}) {}

bool raise_interruption() {
  if (!is_main_thread() || !interruption) return false;
  interruption->restore();
  interruption.reset();
  return true;
}

void find_main_thread() {
  main_thread = nb::cast<unsigned long>(
      nb::module_::import_("threading").attr("main_thread")().attr("ident"));
  pthread_atfork(nullptr, nullptr, [] { main_thread = PyThread_get_thread_ident(); });
}

}  // namespace kerf::python

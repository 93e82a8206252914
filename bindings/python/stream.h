#pragma once

#include <nanobind/nanobind.h>

namespace kerf::python {

/// Adds the running of a stream of inputs.
void bind_stream(nanobind::module_& module);

}  // namespace kerf::python

#pragma once

#include <nanobind/nanobind.h>

namespace kerf::python {

/// Adds seals, keys and encryption.
void bind_integrity(nanobind::module_& module);

}  // namespace kerf::python

#pragma once

#include <nanobind/nanobind.h>

namespace kerf::python {

/// Adds the commands that split, extract and merge.
void bind_split(nanobind::module_& module);

}  // namespace kerf::python

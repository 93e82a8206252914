#pragma once

#include <nanobind/nanobind.h>

namespace kerf::python {

/// Adds the options of verifying, and the commands that optimize and compare.
void bind_transforms(nanobind::module_& module);

}  // namespace kerf::python

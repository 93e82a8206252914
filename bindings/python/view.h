#pragma once

#include <nanobind/nanobind.h>

namespace kerf::python {

/// Adds the pages that draw models.
void bind_view(nanobind::module_& module);

}  // namespace kerf::python

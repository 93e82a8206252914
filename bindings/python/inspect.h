#pragma once

#include <nanobind/nanobind.h>

namespace kerf::python {

/// Adds the views of a model's weights, and the commands that describe one model or two.
void bind_inspection(nanobind::module_& module);

}  // namespace kerf::python

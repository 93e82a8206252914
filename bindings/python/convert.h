#pragma once

#include <nanobind/nanobind.h>

namespace kerf::python {

void bind_convert(nanobind::module_& module);
void bind_editor(nanobind::module_& module);

}  // namespace kerf::python

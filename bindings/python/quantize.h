#pragma once

#include <nanobind/nanobind.h>

namespace kerf::python {

/// Binds `quantize` and its options.
void bind_quantize(nanobind::module_& module);

}  // namespace kerf::python

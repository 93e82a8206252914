#pragma once

#include <nanobind/nanobind.h>

/// Each of these adds the classes and functions of one topic to kerf._core, as _core.pyi lists
/// them.
namespace kerf::python {

void bind_convert(nanobind::module_& module);
void bind_editor(nanobind::module_& module);
void bind_inspection(nanobind::module_& module);
void bind_integrity(nanobind::module_& module);
void bind_quantize(nanobind::module_& module);
void bind_split(nanobind::module_& module);
void bind_stream(nanobind::module_& module);
/// The options of verifying, and the commands that optimize and compare.
void bind_transforms(nanobind::module_& module);
void bind_view(nanobind::module_& module);

}  // namespace kerf::python

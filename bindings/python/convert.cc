#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include "kerf/convert.h"
#include "parts.h"
#include "text_caster.h"
#include "without_gil.h"

namespace kerf::python {

namespace nb = nanobind;

void bind_convert(nb::module_& module) {
  nb::class_<ConvertOptions>(module, "ConvertOptions")
      .def(nb::init<>())
      .def_rw("opset", &ConvertOptions::opset, nb::arg().none())
      .def_rw("fp16", &ConvertOptions::fp16)
      .def_rw("fp16_io", &ConvertOptions::fp16_io)
      .def_rw("keep_fp32", &ConvertOptions::keep_fp32)
      .def_rw("shapes", &ConvertOptions::shapes)
      .def_rw("replace_resize", &ConvertOptions::replace_resize)
      .def_rw("infer_shapes", &ConvertOptions::infer_shapes)
      .def_rw("external_data", &ConvertOptions::external_data, nb::arg().none())
      .def_rw("metadata", &ConvertOptions::metadata)
      .def_rw("verify", &ConvertOptions::verify)
      .def("add_dynamic", [](ConvertOptions& options, const std::string& text) {
        options.dynamic.push_back(parse_dynamic_axis(text));
      });
  module.def(
      "convert",
      [](const Model& model, const ConvertOptions& options) {
        const Conversion result = convert(model, options);
        return std::pair(result.model, to_json(result.report));
      },
      WithoutGil());
}

}  // namespace kerf::python

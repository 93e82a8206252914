#include "convert.h"

#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "kerf/convert.h"
#include "kerf/model_editor.h"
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

void bind_editor(nb::module_& module) {
  using Names = std::vector<std::string>;
  nb::class_<NewNode>(module, "NewNode")
      .def(nb::init<std::string, Names, Names, AttributeMap, std::string, std::string>());
  nb::class_<ModelEditor>(module, "ModelEditor")
      .def(nb::init<const Model&>())
      .def(nb::init<int64_t>())
      .def("add_input",
           [](ModelEditor& editor, const std::string& name, TensorInfo info) {
             info.name = name;
             editor.add_input(info);
           })
      .def(
          "add_output",
          [](ModelEditor& editor, const std::string& name, std::optional<TensorInfo> info) {
            if (!info) return editor.add_output(name);
            info->name = name;
            editor.add_output(*info);
          },
          nb::arg(), nb::arg().none())
      .def("remove_input", &ModelEditor::remove_input)
      .def("remove_output", &ModelEditor::remove_output)
      .def("add_constant", &ModelEditor::add_constant)
      .def("set_initializer", &ModelEditor::set_initializer)
      .def("remove_initializer", &ModelEditor::remove_initializer)
      .def("add_node", &ModelEditor::add_node)
      .def("replace_node", &ModelEditor::replace_node)
      .def("remove_node", &ModelEditor::remove_node)
      .def("bypass_node", &ModelEditor::bypass_node)
      .def("set_node_input", &ModelEditor::set_node_input)
      .def("set_attribute", &ModelEditor::set_attribute)
      .def("replace_uses", &ModelEditor::replace_uses)
      .def("rename", &ModelEditor::rename)
      .def("remove_unused", &ModelEditor::remove_unused)
      .def("set_metadata", &ModelEditor::set_metadata)
      .def("remove_metadata", &ModelEditor::remove_metadata)
      .def("import_domain", &ModelEditor::import_domain)
      .def("build", &ModelEditor::build);
}

}  // namespace kerf::python

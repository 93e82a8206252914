#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "kerf/model_editor.h"
#include "parts.h"
#include "text_caster.h"

namespace kerf::python {

namespace nb = nanobind;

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

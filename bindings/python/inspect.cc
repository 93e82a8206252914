#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include "kerf/diff.h"
#include "kerf/text.h"
#include "kerf/weights.h"
#include "parts.h"
#include "text_caster.h"
#include "without_gil.h"

namespace kerf::python {
namespace {

namespace nb = nanobind;

/// A report as JSON, and as text.
using Rendered = std::pair<std::string, std::string>;

Rendered render_summary(const Pipeline& model, const SampleOptions& samples, bool lists_nodes,
                        const SessionOptions& session, const std::optional<std::string>& weights) {
  const ModelSummary summary = summarize(
      model,
      {.samples = samples, .lists_nodes = lists_nodes, .session = session, .weights = weights});
  return {to_json(summary), to_text(summary)};
}

Rendered render_diff(const Pipeline& a, const Pipeline& b) {
  const DiffReport report = diff(a, b);
  return {to_json(report), to_text(report)};
}

}  // namespace

void bind_inspection(nb::module_& module) {
  nb::class_<WeightInfo>(module, "WeightInfo")
      .def_ro("name", &WeightInfo::name)
      .def_ro("scope", &WeightInfo::scope)
      .def_ro("shape", &WeightInfo::shape)
      .def_prop_ro("dtype",
                   [](const WeightInfo& info) { return std::string(to_string(info.type)); });
  nb::class_<Weights>(module, "Weights")
      .def(nb::init<const Pipeline&>())
      .def("__len__", &Weights::size)
      .def("info", &Weights::info)
      .def("view", &Weights::view, WithoutGil());
  module.def("printable", [](const std::string& text) { return printable(text); });
  module.def("summarize", render_summary, nb::arg(), nb::arg(), nb::arg(), nb::arg(),
             nb::arg().none(), WithoutGil());
  module.def("diff", render_diff, WithoutGil());
}

}  // namespace kerf::python

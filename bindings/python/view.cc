#include <nanobind/stl/pair.h>

#include "kerf/view.h"
#include "parts.h"
#include "text_caster.h"
#include "without_gil.h"

namespace kerf::python {
namespace {

namespace nb = nanobind;

template <typename Source>
Page view_source(const Source& model, const SampleOptions& samples, const std::string& profile,
                 bool has_statistics) {
  return view(model, {.samples = samples, .profile = profile, .has_statistics = has_statistics});
}

/// Returns the report as JSON, and as text.
std::pair<std::string, std::string> export_diff(const Pipeline& a, const Pipeline& b,
                                                const std::string& path) {
  const DiffView drawn = view_diff(a, b);
  drawn.page.save(path);
  return {to_json(drawn.report), to_text(drawn.report)};
}

}  // namespace

void bind_view(nb::module_& module) {
  nb::class_<Page>(module, "Page")
      .def("html", &Page::html)
      .def(
          "save", [](const Page& page, const std::string& path) { page.save(path); }, WithoutGil())
      .def("open", [](const Page& page) { return page.open().string(); }, WithoutGil());
  module.def("view", view_source<Pipeline>, WithoutGil());
  module.def("view", view_source<std::string>, WithoutGil());
  module.def("export_diff", export_diff, WithoutGil());
}

}  // namespace kerf::python

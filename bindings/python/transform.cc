#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>

#include "kerf/compare.h"
#include "kerf/optimize.h"
#include "kerf/tensor_files.h"
#include "parts.h"
#include "text_caster.h"
#include "without_gil.h"

namespace kerf::python {
namespace {

namespace nb = nanobind;

std::pair<Model, std::string> optimize_with_json(const Model& model, const VerifyOptions& verify) {
  const Optimized result = optimize(model, {.verify = verify});
  return {result.model, to_json(result.report)};
}

template <typename Other>
std::string comparison_json(const Pipeline& model, const Other& other,
                            const CompareOptions& options) {
  return to_json(compare(model, other, options));
}

}  // namespace

void bind_transforms(nb::module_& module) {
  nb::class_<VerifyOptions>(module, "VerifyOptions")
      .def(nb::init<bool, std::optional<double>, SampleOptions, int>(), nb::arg(), nb::arg().none(),
           nb::arg(), nb::arg());
  nb::class_<CompareOptions>(module, "CompareOptions")
      .def(nb::init<SampleOptions, std::optional<double>, SessionOptions, SessionOptions, bool>(),
           nb::arg(), nb::arg().none(), nb::arg(), nb::arg(), nb::arg());
  module.def("optimize", optimize_with_json, WithoutGil());
  module.def("compare", comparison_json<Pipeline>, WithoutGil());
  module.def("compare", comparison_json<TensorMap>, WithoutGil());
  module.def("load_tensors", [](const std::string& path) { return load_tensors(path); });
}

}  // namespace kerf::python

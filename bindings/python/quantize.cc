#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include "kerf/error.h"
#include "kerf/quantize.h"
#include "parts.h"
#include "text_caster.h"
#include "without_gil.h"

namespace kerf::python {
namespace {

namespace nb = nanobind;

/// `next_sample` is None, or a function that gives the tensors of a sample, and None at the end.
std::pair<Model, std::string> quantize_with_json(const Model& model, QuantizeOptions options,
                                                 const std::string& folder,
                                                 nb::handle next_sample) {
  options.calibration_folder = folder;
  // The library would take Python's exception for a failure of its own.
  std::exception_ptr raised;
  if (!next_sample.is_none()) {
    options.calibration_samples = [&] {
      const nb::gil_scoped_acquire gil;
      try {
        return nb::cast<std::optional<TensorMap>>(next_sample());
      } catch (const nb::python_error&) {
        raised = std::current_exception();
        throw Error(ErrorCode::Cancelled, "the samples have raised an exception");
      }
    };
  }
  try {
    const Unlocked unlocked;
    const Quantized result = quantize(model, options);
    return {result.model, to_json(result.report)};
  } catch (const Error&) {
    if (raised) std::rethrow_exception(raised);
    throw;
  }
}

}  // namespace

void bind_quantize(nb::module_& module) {
  nb::class_<QuantizeOptions>(module, "QuantizeOptions")
      .def(nb::init<>())
      .def_rw("dynamic", &QuantizeOptions::dynamic)
      .def_rw("keep_fp32", &QuantizeOptions::keep_fp32)
      .def_rw("keep_worst", &QuantizeOptions::keep_worst)
      .def_rw("per_tensor", &QuantizeOptions::per_tensor)
      .def_rw("full_range", &QuantizeOptions::full_range)
      .def_rw("verify", &QuantizeOptions::verify);
  module.def("quantize", quantize_with_json, nb::arg(), nb::arg(), nb::arg(), nb::arg().none());
}

}  // namespace kerf::python

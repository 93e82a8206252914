#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

#include "kerf/session.h"
#include "parts.h"
#include "text_caster.h"
#include "without_gil.h"

namespace kerf::python {
namespace {

namespace nb = nanobind;

/// The caller keeps `source` alive, so that the stream may drop it without the GIL, and the garbage
/// collector sees every reference to it.
ResultStream run_stream(const Session& session, nb::handle source,
                        const std::vector<std::string>& outputs, int concurrent_runs) {
  const auto next_inputs = [source] {
    const nb::gil_scoped_acquire gil;
    return nb::cast<std::optional<TensorMap>>(source());
  };
  return session.run_stream(next_inputs, {.outputs = outputs, .concurrent_runs = concurrent_runs});
}

}  // namespace

void bind_stream(nb::module_& module) {
  // Both wait for runs, whose custom operators may need the GIL.
  nb::class_<ResultStream>(module, "ResultStream")
      .def("next", &ResultStream::next, WithoutGil())
      .def("close", &ResultStream::close, WithoutGil());
  module.def("run_stream", run_stream);
}

}  // namespace kerf::python

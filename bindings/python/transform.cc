#include "transform.h"

#include <nanobind/stl/optional.h>

#include "kerf/verification.h"

namespace kerf::python {

namespace nb = nanobind;

void bind_transforms(nb::module_& module) {
  nb::class_<VerifyOptions>(module, "VerifyOptions")
      .def(nb::init<bool, std::optional<double>, SampleOptions>(), nb::arg(), nb::arg().none(),
           nb::arg());
}

}  // namespace kerf::python

#pragma once

#include <nanobind/nanobind.h>

#include <optional>

#include "kerf/tensor.h"

/// The direct way between tensors and arrays of NumPy's own numeric types. A small model's run
/// takes less time than the general way in kerf/_arrays.py does.
namespace kerf::python {

/// A view of a contiguous array in this machine's byte order, and nothing for any other object.
std::optional<Tensor> view_array(nanobind::handle array);

/// An array on the memory of a bound Tensor, which it keeps alive. None for other types, and for
/// a read-only tensor.
nanobind::object view_tensor(nanobind::handle tensor);

}  // namespace kerf::python

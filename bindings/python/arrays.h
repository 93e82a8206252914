#pragma once

#include <nanobind/nanobind.h>

#include <optional>

#include "kerf/tensor.h"

/// The direct ways between tensors and Python's most common values. A small model's run takes less
/// time than the general way in kerf/_arrays.py does.
namespace kerf::python {

/// A view of a contiguous array in this machine's byte order, and nothing for any other object.
std::optional<Tensor> view_array(nanobind::handle array);

/// An array on the memory of a bound Tensor, which it keeps alive. None for other types, and for
/// a read-only tensor.
nanobind::object view_tensor(nanobind::handle tensor);

/// A classifier's sequence of maps from labels to scores, as a list of dicts. None for any other.
nanobind::object to_score_dicts(const Tensor& sequence);

}  // namespace kerf::python

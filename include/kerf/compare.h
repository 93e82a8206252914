#pragma once

#include "kerf/compare_options.h"
#include "kerf/pipeline.h"

namespace kerf {

/// Runs both on the same inputs, with the same random numbers. A difference is no Error: the report
/// tells of it. Inputs and outputs are paired by name, and those that are left by position. To
/// compare two sets of options, pass one model twice.
KERF_API CompareReport compare(const Pipeline& reference, const Pipeline& other,
                               const CompareOptions& options = {});

/// Holds a model against saved tensors, which may be outputs or inner tensors. One that is named as
/// an input is that input. Outputs without names are "arr_0", "arr_1"..., as numpy.savez has them.
KERF_API CompareReport compare(const Pipeline& model, const TensorMap& expected,
                               const CompareOptions& options = {});

}  // namespace kerf

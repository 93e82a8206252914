#pragma once

#include "report/diff/model_diff.h"
#include "report/view/page_data.h"

namespace kerf::viewing {

/// Model B with its differences marked, and with A's removed nodes where they were.
PageData describe_diff(const ModelDiff& diff);

}  // namespace kerf::viewing

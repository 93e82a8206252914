#pragma once

#include "report/diff/model_diff.h"
#include "report/view/page_data.h"

namespace kerf::viewing {

/// Copies the nodes, inputs and outputs that are marked as removed from A's page into B's, and
/// wires them to what their neighbours have become. Each page is of one model.
void overlay_removed(const ModelDiff& diff, const PageData& a, PageData& b);

}  // namespace kerf::viewing

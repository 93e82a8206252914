#pragma once

#include "kerf/check.h"
#include "report/view/page_data.h"

namespace kerf::viewing {

/// Lists the faults, each with the nodes that it concerns.
void add_faults(const CheckReport& report, PageData& page);

/// Reads every weight once.
void add_statistics(PageData& page);

/// Gives nodes their times in one run, from a trace by Kerf or by ONNX Runtime. The nodes of a
/// fused layer share its time by their FLOPs. Throws if the trace is of another model.
void add_profile(const std::filesystem::path& trace, PageData& page);

}  // namespace kerf::viewing

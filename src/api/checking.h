#pragma once

/// The two halves of check(), so that view() can draw the model that it has checked.

#include <filesystem>

#include "format/reading_faults.h"
#include "kerf/check.h"
#include "pipeline/pipeline.h"

namespace kerf {

struct SuspectModel {
  PipelineDefinition pipeline;
  /// Those of a single model. A stage with such a fault cannot be read at all.
  ReadingFaults faults;
};

/// Opens what Pipeline::open() takes, and throws only for a fault that the reader cannot get past.
SuspectModel read_despite_faults(const std::filesystem::path& path, const Trust& trust);

/// All that check() finds, the faults of a seal beside `path` included.
CheckReport check_as_read(const SuspectModel& model, const std::filesystem::path& path);

}  // namespace kerf

#pragma once

#include <cstddef>
#include <map>
#include <string>

#include "kerf/session_options.h"
#include "pipeline/pipeline.h"

namespace kerf {

/// The memory that a session would add to its process, from its loading through a run.
struct MemoryForecast {
  /// Without a budget.
  size_t peak_bytes = 0;
  size_t smallest_budget_bytes = 0;
  /// The largest thing that has to be in memory whole.
  std::string largest_part;
  /// False if some shapes follow from data. What comes after them is then counted only for its
  /// weights, so both figures are lower bounds.
  bool is_complete = true;
};

/// Plans a run on inputs of these shapes, and reads no large weight. An input that `shapes` does
/// not name has its declared shape, with 1 for each open size. The options' budget and cache are
/// ignored. Throws if Kerf cannot run the model.
MemoryForecast forecast_memory(const PipelinePtr& pipeline, SessionOptions options,
                               const std::map<std::string, Shape>& shapes = {});

/// The same without the figures for a budget, which take most of the time.
MemoryForecast forecast_peak(const PipelinePtr& pipeline, SessionOptions options,
                             const std::map<std::string, Shape>& shapes);

}  // namespace kerf

#include "session/memory_forecast.h"

#include <algorithm>
#include <cstdint>

#include "session/session_state.h"

namespace kerf {
namespace {

/// Those of the stages that are in memory together.
size_t stored_weight_bytes(const PipelineDefinition& pipeline, bool one_stage_at_a_time) {
  size_t total = 0;
  for (const ModelPtr& stage : pipeline.stages) {
    size_t bytes = 0;
    for (const Value& value : stage->graph.values())
      bytes += value.initializer ? value.initializer->byte_size() : 0;
    total = one_stage_at_a_time ? std::max(total, bytes) : total + bytes;
  }
  return total;
}

}  // namespace

MemoryForecast forecast_peak(const PipelinePtr& pipeline, SessionOptions options,
                             const std::map<std::string, Shape>& shapes) {
  options.cache_dir.clear();
  options.providers.clear();
  options.memory_budget = 0;
  const SessionState session(pipeline, options, NarrowResults::KeptWide);
  const MemoryNeed need = session.need_for(shapes);
  MemoryForecast forecast;
  forecast.is_complete = need.is_complete();
  const size_t weights = stored_weight_bytes(*pipeline, options.one_stage_at_a_time);
  const size_t least = need.is_complete() ? 0 : weights + need.arena_bytes() + need.tensor_bytes();
  forecast.peak_bytes =
      session.engine_options().fixed_memory.bytes() + std::max(need.peak_bytes(), least);
  return forecast;
}

MemoryForecast forecast_memory(const PipelinePtr& pipeline, SessionOptions options,
                               const std::map<std::string, Shape>& shapes) {
  MemoryForecast forecast = forecast_peak(pipeline, options, shapes);
  options.cache_dir.clear();
  options.providers.clear();
  // Under a budget the model is lowered otherwise, and otherwise again once it does not fit.
  options.memory_budget = SIZE_MAX;
  const SessionState session(pipeline, options, NarrowResults::KeptWide);
  session.engine_options().budget->set_bytes(0);
  const MemoryNeed need = session.need_for(shapes);
  forecast.smallest_budget_bytes =
      MemoryBudget::smallest_for(need, session.engine_options().fixed_memory);
  forecast.largest_part = need.culprit();
  return forecast;
}

}  // namespace kerf

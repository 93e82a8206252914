#include "report/prediction.h"

#include "base/trace.h"
#include "kerf/error.h"
#include "session/memory_forecast.h"

namespace kerf {

std::optional<MemoryPrediction> predict_memory(const PipelinePtr& pipeline,
                                               const SessionOptions& options,
                                               const std::map<std::string, Shape>& shapes,
                                               std::string& obstacle) {
  const TraceScope untraced(nullptr);
  try {
    const MemoryForecast forecast = forecast_memory(pipeline, options, shapes);
    return MemoryPrediction{.peak_bytes = forecast.peak_bytes,
                            .smallest_budget_bytes = forecast.smallest_budget_bytes,
                            .largest_part = forecast.largest_part,
                            .is_complete = forecast.is_complete};
  } catch (const Error& error) {
    if (error.code() == ErrorCode::InvalidArgument) throw;
    obstacle = error.what();
    return std::nullopt;
  }
}

}  // namespace kerf

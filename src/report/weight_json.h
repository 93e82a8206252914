#pragma once

#include "kerf/reports.h"
#include "report/json_values.h"

namespace kerf::json {

/// Null for a single model.
inline Json stage_json(size_t stage) { return stage > 0 ? Json(stage) : Json(); }

inline Json weight_json(const WeightInfo& weight) {
  return {{"name", weight.name},
          {"scope", weight.scope},
          {"stage", stage_json(weight.stage)},
          {"type", to_string(weight.type)},
          {"shape", weight.shape},
          {"bytes", weight.bytes}};
}

}  // namespace kerf::json

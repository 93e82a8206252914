#pragma once

#include <onnxruntime_c_api.h>

#include <span>
#include <string>
#include <vector>

#include "kerf/session.h"
#include "value.h"

struct OrtSession {
  /// An axis of an input whose size the options have given.
  struct FixedAxis {
    std::string input;
    size_t axis;
    kerf::Dimension dimension;
  };

  /// Returns a value for each output. One that has a target is checked to fit that, so that a
  /// failed run writes to no target. `options` and each target may be null.
  std::vector<OrtValue> run(const OrtRunOptions* options, kerf::TensorMap feed,
                            const std::vector<std::string>& names,
                            std::span<OrtValue* const> targets) const;

  kerf::Session engine;
  /// In nanoseconds since 1970, or 0 without profiling.
  uint64_t profiling_start;
  std::vector<kerf::TensorInfo> inputs = engine.inputs();
  std::vector<kerf::TensorInfo> outputs = engine.outputs();
  std::vector<FixedAxis> fixed_axes = {};
};

#pragma once

#include "graph/model.h"
#include "kerf/quantize.h"
#include "transform/quantize/grid.h"

namespace kerf::quantizer {

struct Calibration {
  /// Of each float32 tensor of the main graph that may get codes.
  Ranges ranges;
  size_t sample_count = 0;
  /// The first few, for measuring errors.
  std::vector<TensorMap> first_samples;
};

/// Runs a prepared model on the options' samples, one at a time.
Calibration calibrate(const ModelDefinition& model, const QuantizeOptions& options);

}  // namespace kerf::quantizer

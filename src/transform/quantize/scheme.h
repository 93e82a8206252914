#pragma once

#include <optional>
#include <string>
#include <unordered_set>

#include "graph/model.h"
#include "kerf/quantize.h"
#include "transform/kept_nodes.h"
#include "transform/quantize/placement.h"
#include "transform/quantize/weight_codes.h"

namespace kerf::quantizer {

/// What is decided for one graph.
struct Choice {
  /// Those to quantize.
  NodeSet layers;
  /// Absent for dynamic quantization.
  std::optional<Placement> placement;
  /// The other nodes with weights, each with its reason.
  std::vector<NodeNote> kept_float32;
};

/// How a prepared model is quantized.
struct Scheme {
  /// The graph's facts must be inferred.
  Choice choose(const Graph& graph, bool is_main);

  /// The quantized model. It notes in the report which layers are quantized.
  ModelDefinition apply(const ModelDefinition& model, QuantizeReport& report);

  KeptNodes kept;
  WeightScales scales;
  /// Absent for dynamic quantization.
  std::optional<Ranges> ranges = {};
  /// The results of the main graph's layers that stay float32 since they lose most.
  std::unordered_set<std::string> worst = {};
};

}  // namespace kerf::quantizer

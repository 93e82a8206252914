#pragma once

#include <span>

#include "transform/quantize/scheme.h"

namespace kerf::quantizer {

/// Measures each layer that the scheme quantizes in a prepared model's main graph, and then has the
/// scheme keep as many of the worst as the options say.
std::vector<LayerLoss> rank_layers(const ModelDefinition& model, Scheme& scheme,
                                   std::span<const TensorMap> samples,
                                   const QuantizeOptions& options);

/// How far each output of `quantized` is from the original's.
std::vector<TensorComparison> compare_outputs(const ModelPtr& original, const ModelPtr& quantized,
                                              std::span<const TensorMap> samples,
                                              const VerifyOptions& options);

}  // namespace kerf::quantizer

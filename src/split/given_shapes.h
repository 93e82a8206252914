#pragma once

#include <map>
#include <span>
#include <string>

#include "graph/model.h"

namespace kerf::splitting {

/// A copy of the model's graph with its facts inferred. `given` fills in what inference cannot tell
/// of some results, and must not contradict the rest. Inputs that `input_shapes` does not name are
/// as declared.
Graph infer_with_given_shapes(const ModelDefinition& model, std::span<const TensorInfo> given,
                              const std::map<std::string, Shape>& input_shapes = {});

/// Whether a declaration and the facts cannot both be true.
bool contradicts(const TensorInfo& declared, const Facts& facts);

}  // namespace kerf::splitting

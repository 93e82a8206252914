#pragma once

#include <span>
#include <string>

#include "graph/extract.h"
#include "graph/model.h"

namespace kerf::splitting {

/// A model of standard ONNX from a piece of an inferred copy of the model's graph. It shares the
/// weights, and has the metadata, and the functions and imports that it needs. `suffix` follows the
/// graph's name. Throws if a new input or output has no known type and rank.
ModelDefinition build_stage(const ModelDefinition& model, const Piece& piece,
                            const std::string& suffix);

/// Numbers the nodes whose names earlier ones have, which ONNX Runtime would refuse.
void name_nodes_apart(Graph& graph);

/// Leaves out the functions that nothing calls, and the domains that nothing uses.
void keep_what_is_used(ModelDefinition& stage);

/// Stores as weights the results of those constant nodes that are not among the operators.
void store_unsupported_constants(ModelDefinition& stage, std::span<const std::string> operators);

}  // namespace kerf::splitting

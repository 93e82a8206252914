#pragma once

#include <set>

#include "graph/model.h"

/// Models for ONNX Runtime. Their values are numbered and their nodes have no names, since a C
/// string cannot hold every name, and ONNX Runtime refuses two alike.
namespace kerf::onnxruntime {

/// The piece as a model of one opset, which is at most `newest_opset`: the oldest that its nodes
/// have, if that can express them all. Throws Unsupported if none can.
ModelDefinition model_of_piece(const Graph& piece, int64_t newest_opset);

/// The same for one node, with the operands' types but not their sizes. Only short constants keep
/// their values, so that layers of one kind give the same bytes.
ModelDefinition model_of_node(const Node& node, int64_t newest_opset);

/// A model's constants and its inputs' sizes, each spelled as a string.
using Particulars = std::set<std::string>;
Particulars particulars_of(const Graph& model);

/// Makes a piece's model serve other shapes too: where it differs from the piece's `first`, sizes
/// are left open, and constants become further inputs. Returns the values for those.
std::vector<Tensor> generalize(Graph& model, const Particulars& first);

/// A model that does next to nothing.
ModelDefinition trivial_model(int64_t opset);

}  // namespace kerf::onnxruntime

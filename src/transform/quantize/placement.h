#pragma once

#include <unordered_map>
#include <unordered_set>

#include "graph/graph.h"
#include "transform/quantize/grid.h"

namespace kerf::quantizer {

using NodeSet = std::unordered_set<const Node*>;

/// Whether runtimes compute it on codes, if it stands between quantized tensors.
bool can_run_on_codes(const Node& node);

/// The inputs of such a node that are activations, as opposed to bounds or shapes.
std::span<Value* const> activations_of(const Node& node);

/// Which activations of a graph get fixed codes.
///
/// A layer's input does, and so does a convolution's result, without which ONNX Runtime would not
/// fuse it. Codes go on from there through the nodes that can run on them, if that leads to another
/// layer. So masks, normalizations, attention and the end of a model stay float32.
struct Placement {
  /// The input of each of the `layers` must have a range without a fault. What the `kept` nodes
  /// read is not rounded for the sake of the convolution before them.
  static Placement of(const Graph& graph, const NodeSet& layers, const NodeSet& kept,
                      const Ranges& ranges);

  /// What a layer gives after any clamp that it absorbs.
  Value* result_of(const Node& layer) const;

  std::unordered_map<const Value*, Grid> grids;
  /// The tensors that every reader gets rounded. Others with a grid reach only the layers and the
  /// followers that way.
  std::unordered_set<const Value*> rounded;
  /// The nodes between layers that run on codes.
  NodeSet followers;
  /// The Relus and Clips whose work the rounding of their results does.
  NodeSet absorbed;
};

}  // namespace kerf::quantizer

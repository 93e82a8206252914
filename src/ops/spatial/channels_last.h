#pragma once

#include "graph/graph.h"
#include "ops/operator.h"

namespace kerf::ops {

/// The float32 operators that do for channels-last images what the node does for ONNX's. They take
/// the node's inputs. The convolutions are FusableLayers. A MaxPool and a Resize also take 8-bit
/// codes.
OperatorPtr channels_last_convolution(const Node& node);
OperatorPtr channels_last_transposed_convolution(const Node& node);
OperatorPtr channels_last_pooling(const Node& node);
OperatorPtr channels_last_resize(const Node& node);

/// The kernel of an ONNX operator that has only a channels-last one: it transposes the first input,
/// runs `channels_last`, and transposes the result back. The CPU provider lowers graphs so that
/// this is not needed; it serves constant folding, narrow floats and images of unknown rank.
Kernel prepare_transposed(const Operator& channels_last, Preparation& preparation);

}  // namespace kerf::ops

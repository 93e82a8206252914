#pragma once

#include "graph/graph.h"

namespace kerf::cpu {

/// Runs convolutions and poolings with their channels last, between two Transposes, and moves the
/// second past the nodes that follow. Inside a convolutional region, they all cancel or join the
/// model's own Transposes.
void move_channels_last(Graph& graph);

}  // namespace kerf::cpu

#pragma once

#include "graph/graph.h"

namespace kerf::cpu {

/// Joins convolutions, once they have their epilogues, with neighbours that would each take a pass
/// over a large image: the transposing of a caller's image, scales, means, and each other.
void fuse_convolutions(Graph& graph);

/// Joins any convolutions that feed only each other, if the image between them is large, so that
/// only a few of its rows are ever in memory.
void band_convolutions(Graph& graph);

}  // namespace kerf::cpu

#pragma once

#include <vector>

#include "report/diff/outline.h"
#include "report/diff/ports.h"

namespace kerf::matching {

struct Ports {
  std::vector<PortPair> inputs;
  std::vector<PortPair> outputs;
};

/// Sets the twins of the vertices and edges of two graphs, but not of their subgraphs, and returns
/// how their ports pair up. The graphs around them must have been matched.
///
/// The surest evidence is used first, and no pair is undone. Each of a fixed number of passes takes
/// linear time.
Ports match(Outline& a, Outline& b, PortsKnownBy convention);

}  // namespace kerf::matching

#pragma once

#include <optional>

#include "graph/graph.h"

namespace kerf::opset {

/// Moves a node of the default domain towards the target, whose facts must be inferred.
///
/// While only its attributes and its opset change, it is changed in place, and nothing is returned
/// once it has arrived. Otherwise the result is the graph to put in its place, whose nodes must be
/// moved in turn. Throws an Error with the reason if there is no way.
std::optional<Graph> next_form(Node& node, int64_t target);

}  // namespace kerf::opset

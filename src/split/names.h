#pragma once

#include <span>
#include <string>
#include <vector>

#include "graph/graph.h"

namespace kerf::splitting {

/// The tensor of this name, or else the results of the one node that has it. Throws if there is
/// none, and explains a name that lies in a subgraph or a function.
std::vector<Value*> find_tensors(const Graph& graph, const std::string& name);

/// Whether the text has wildcards, and is not itself the name of a tensor or a node.
bool is_pattern(const Graph& graph, const std::string& text);

/// Where a pattern ends: those of `candidates` whose names or results fit it, and that feed no
/// other that does. So a scope stands for its last nodes. Throws if none fits.
std::vector<const Node*> pattern_ends(std::span<const Node* const> candidates,
                                      const std::string& pattern);

}  // namespace kerf::splitting

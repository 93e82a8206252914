#pragma once

#include "graph/graph.h"

namespace kerf {

/// The floating-point operations of one run of a node; 0 where its facts do not tell.
double node_flops(const Node& node);

/// The size of a tensor, if its facts tell.
std::optional<double> tensor_bytes(const Facts& facts);

/// A tensor's size, with a guess for each open axis. 0 if its rank or its type is unknown.
double estimated_bytes(const Facts& facts);

/// A node's floating-point operations, with the same guesses.
double estimated_flops(const Node& node);

/// Every weight of a graph, each once: initializers, and those in attributes and subgraphs.
std::vector<WeightPtr> weights_of(const Graph& graph);
/// Those in a node's attributes and subgraphs.
std::vector<WeightPtr> weights_of(const Node& node);

double total_bytes(std::span<const WeightPtr> weights);

}  // namespace kerf

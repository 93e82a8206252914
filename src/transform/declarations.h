#pragma once

#include "graph/graph.h"

namespace kerf {

enum class Declare {
  /// The outputs, and the inner tensors that have a declaration already.
  Existing,
  All,
};

/// Infers a graph, whose inputs have their facts, and declares what follows, in its subgraphs too.
/// What was declared stays only where inference cannot tell.
void declare_inferred(Graph& graph, Declare which);

/// Opens every declared size but those of the main graph's inputs and of weights, in subgraphs too.
/// Types, ranks and the names of axes stay.
void forget_declared_sizes(Graph& graph);

/// Infers a node with the help of declarations. Returns the fault, if it has one; its outputs are
/// then as declared.
std::optional<std::string> infer_or_explain(const Node& node);

/// A copy of a node's subgraph, whose inputs, captures and weights have the facts that follow from
/// those of the node's operands.
Graph seeded_subgraph(const Node& node, const std::string& attribute);

}  // namespace kerf

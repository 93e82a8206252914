#pragma once

#include "graph/graph.h"

namespace kerf {

/// What inference does where it cannot compute a type or a shape.
enum class Hints {
  /// Leave it unknown, and fail on a node that Kerf cannot run. The engine relies on no hints,
  /// since files often keep stale ones.
  Ignored,
  /// Take what the file declares, so that a model with unknown operators can be shown and cut.
  Used,
};

/// Sets the facts of the inputs from their declarations, and of the initializers from their
/// weights.
void seed_facts(Graph& graph);

/// Sets the facts of a node's outputs from those of its inputs. Small results of constants are
/// computed, since they often decide shapes.
void infer_node(const Node& node, Hints hints);

/// The same without hints, for a graph that need not run here. If Kerf lacks the operator or finds
/// a fault, it returns false, and nothing is known of the outputs.
bool try_infer_node(const Node& node);

/// What holds for a subgraph's own inputs in every iteration. Empty if that is not known.
std::vector<Facts> facts_of_subgraph_inputs(const Node& node, std::string_view attribute);

/// Makes each open axis of the inputs stand for itself. Nothing checks that axes of one name get
/// one size, and sloppy names are common, so no rewrite may rest on them.
void forget_axis_names(Graph& graph);

/// Infers every node, from the facts that the inputs and initializers have.
void infer(Graph& graph, Hints hints);

/// The parts of a composite or of a function's call, inferred from the facts of its inputs.
Graph inferred_parts(const Node& node, Hints hints);

/// A copy of a graph's nodes, with facts seeded but not yet inferred.
Graph seeded_copy(const Graph& graph);

}  // namespace kerf

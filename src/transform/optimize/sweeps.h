#pragma once

#include "graph/graph.h"

/// The steps of `optimize` that look at a whole graph. Each takes time linear in its size.
namespace kerf::sweeps {

// branches.cc

/// Replaces each If whose condition is constant by the nodes of the branch that it takes.
void inline_constant_branches(Graph& graph);

// duplicates.cc

/// Makes the readers of equal weights read one of them. Only weights that begin alike are read.
void merge_equal_weights(Graph& graph);
/// The same for computed shapes and sizes that the facts show to be equal in every run.
void merge_equal_shapes(Graph& graph);

// leftovers.cc

/// Removes the nodes and the weights that no output needs.
void remove_dead(Graph& graph);
/// Lets a node write an output itself, in place of an Identity that gives it the output's name.
void remove_output_identities(Graph& graph);
/// Gives short names to the tiny weights among the values from `first_new` on. Named after their
/// nodes, they would take more of the file for their names than for their elements.
void shorten_new_names(Graph& graph, size_t first_new);
/// Drops the declarations of inner tensors that their facts contradict. Other tools refuse those
/// once they can see the contradiction, which folding may bring about.
void remove_stale_declarations(Graph& graph);

}  // namespace kerf::sweeps

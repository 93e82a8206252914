#pragma once

#include "base/function_ref.h"
#include "graph/model.h"

namespace kerf {

/// Where a graph lies in its model.
struct GraphPlace {
  enum class Kind { Main, Subgraph, Function };

  Kind kind;
  /// The imports of the new model, or of the new function that the graph is or lies in.
  std::vector<OpsetImport>& opsets;
};

using GraphPass = FunctionRef<void(Graph& graph, const GraphPlace& place)>;

/// A new model, in which `pass` has edited a copy of every graph: each function before its callers,
/// and each subgraph before the graph around it. Weights are shared.
///
/// A graph comes with the facts that hold in every run: nothing rests on an input's default, on the
/// names of axes, or on a declared inner shape. A capture has the facts that it has outside, and a
/// function's inputs have none.
///
/// Afterwards the model is made valid again, so a pass may add initializers anywhere and needs
/// names that are new in its own graph only. Values that nothing defines or reads are dropped, a
/// function's initializers become Constant nodes, and up to IR version 3 the weights, which the
/// pass does not see as inputs, are listed as such again.
ModelDefinition apply_to_graphs(const ModelDefinition& model, GraphPass pass);

/// Calls `visit` with each node of a graph, and of its subgraphs at any depth.
void for_each_node(const Graph& graph, FunctionRef<void(const Node&)> visit);
/// The same for the main graph and for every function.
void for_each_node(const ModelDefinition& model, FunctionRef<void(const Node&)> visit);

/// Leaves out the functions that the main graph calls neither itself nor through others.
void remove_uncalled_functions(ModelDefinition& model);

}  // namespace kerf

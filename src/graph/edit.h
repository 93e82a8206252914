#pragma once

#include <vector>

#include "base/function_ref.h"
#include "graph/graph.h"

namespace kerf {

/// A copy that is saved as the original is. Weights and subgraphs are shared, and facts left out.
Graph copy_of(const Graph& source);

/// The same with other inputs and outputs, which are values of `source`.
Graph copy_of(const Graph& source, std::span<Value* const> inputs, std::span<Value* const> outputs);

/// Makes, in the new graph, the value that stands for one of the old.
using MakeTwin = FunctionRef<Value*(const Value& value, Graph& graph)>;

/// The same, for a caller that chooses the names or the facts.
Graph copy_of(const Graph& source, std::span<Value* const> inputs, std::span<Value* const> outputs,
              MakeTwin make_twin);

/// Gives a node another input, and returns where it is then. The former node is destroyed.
Graph::Position set_input(Graph& graph, Graph::Position position, size_t index, Value* value);

/// Removes those of these values that nothing needs, and all that only they were computed from.
void remove_if_unneeded(Graph& graph, std::vector<Value*> values);

}  // namespace kerf

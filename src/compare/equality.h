#pragma once

#include "graph/graph.h"

namespace kerf {

/// Whether two weights have the same type, shape and bits, however they are stored. They are read a
/// block at a time, and only if their identities differ.
bool same_elements(const Weight& a, const Weight& b);

using AttributeContents = decltype(Attribute::value);

/// Floats are compared by their bits, so NaN equals itself.
bool same_value(const AttributeContents& a, const AttributeContents& b);

/// Whether two operations compute the same from the same operands. Their names do not count.
bool same_operation(const Operation& a, const Operation& b);

/// Whether two graphs have the same nodes and weights, in one order and with the same tensors.
bool same_graph(const Graph& a, const Graph& b);

}  // namespace kerf

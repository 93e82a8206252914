#pragma once

#include "graph/graph.h"

namespace kerf {

/// Whether the node itself is one of ONNX's that may draw random numbers. It need not be inferred,
/// or even valid.
inline bool draws_random_numbers(const Node& node) {
  // Only its third input can make a Dropout train.
  return (node.domain.empty() && node.op_type.starts_with("Random")) || node.is("Bernoulli") ||
         node.is("Multinomial") || (node.is("Dropout") && node.input(2));
}

}  // namespace kerf

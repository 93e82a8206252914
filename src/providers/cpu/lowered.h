#pragma once

#include "graph/graph.h"

namespace kerf::cpu {

/// A node that only this provider can run.
inline Operation lowered(std::string op_type, std::shared_ptr<const Operator> op) {
  return {.op_type = std::move(op_type), .domain = "kerf.cpu", .lowered = std::move(op)};
}

}  // namespace kerf::cpu

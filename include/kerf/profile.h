#pragma once

#include <string>
#include <vector>

#include "kerf/tensor.h"

namespace kerf {

/// What one kernel cost in a run.
struct LayerProfile {
  /// The model's nodes that it stands for.
  std::vector<std::string> nodes;
  std::string op_type;
  std::string provider;
  /// That of its first output, in the engine's own order of axes.
  Shape shape;
  double seconds = 0;
  double flops = 0;
  /// The size of what it reads and writes.
  double bytes = 0;
};

}  // namespace kerf

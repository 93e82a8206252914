#pragma once

#include <string>
#include <vector>

#include "kerf/tensor.h"

namespace kerf {

/// Memory that a run holds at some moment.
struct LiveTensor {
  /// Empty for a kernel's scratch. A result of rewriting has "#" and a number after its origin.
  std::string name = {};
  ElementType type = ElementType::Undefined;
  /// In the engine's own order of axes.
  Shape shape = {};
  size_t bytes = 0;
};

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
  /// The size of the tensors and the scratch that are alive while it runs.
  size_t live_bytes = 0;
  /// Those, the largest first. Only a layer at which they peak has them.
  std::vector<LiveTensor> live_tensors = {};
};

}  // namespace kerf

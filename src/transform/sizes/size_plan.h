#pragma once

#include <map>

#include "graph/model.h"
#include "kerf/convert.h"

namespace kerf::sizes {

/// An axis of an input that had a fixed size, and gets another size or a name.
struct ResizedAxis {
  std::string input;
  size_t axis;
  int64_t before;
  Dimension after;
};

/// What --shape and --dynamic ask of a model's inputs.
struct SizePlan {
  /// Every input that has a shape, with its open axes already fixed or renamed, which takes no
  /// rewriting, but with its fixed sizes as they were.
  std::map<std::string, std::vector<Dimension>> shapes;
  std::vector<ResizedAxis> resized;
};

/// Throws if the options name what the model lacks, or contradict each other.
SizePlan plan_sizes(const ModelDefinition& model, const ConvertOptions& options);

}  // namespace kerf::sizes

#pragma once

#include "transform/sizes/size_plan.h"

namespace kerf::sizes {

struct SizeChange {
  ModelPtr model;
  std::vector<NodeNote> rewritten;
  std::vector<NodeNote> doubtful;
  /// For each axis that is now open, by its name, a size other than the old one that it accepts.
  std::map<std::string, int64_t> other_sizes;
};

/// Gives the inputs the planned shapes, and rewrites the constants and the declarations that held
/// the old ones, in subgraphs and functions too. Throws, naming it, if a constant cannot follow.
///
/// Shapes are inferred with the old sizes and with the new ones side by side. An axis on which the
/// two differ depends on the inputs, and only constants that meet such an axis are touched.
SizeChange change_sizes(const ModelDefinition& model, const SizePlan& plan);

}  // namespace kerf::sizes

#pragma once

#include <string>

#include "graph/attributes.h"
#include "ops/classical/forest.h"

namespace kerf::ops {

/// Reads TreeEnsemble's trees, whose nodes refer to each other by position.
ForestDescription read_indexed_forest(const Attributes& attributes);

/// Reads the trees of TreeEnsembleClassifier and TreeEnsembleRegressor, whose nodes have a tree's
/// id and one of their own. The attributes of the votes start with `prefix`.
ForestDescription read_labelled_forest(const Attributes& attributes, const std::string& prefix,
                                       int64_t targets);

}  // namespace kerf::ops

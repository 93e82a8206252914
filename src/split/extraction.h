#pragma once

#include "graph/model.h"
#include "kerf/split_options.h"

namespace kerf {

/// The network between the options' tensors, as a model that shares the weights. Fills in
/// `verification`.
ModelPtr extract_model(const ModelPtr& model, const ExtractOptions& options,
                       Verification& verification);

}  // namespace kerf

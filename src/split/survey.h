#pragma once

#include <vector>

#include "kerf/split_options.h"
#include "split/cut_problem.h"

namespace kerf::splitting {

/// What `extract` and `merge` say of the model that they give.
ModelReport report_model(const ModelPtr& model, Verification verification = {});

/// The narrowest place in each tenth of the model's compute.
std::vector<CutPoint> best_cut_points(const CutProblem& problem);

}  // namespace kerf::splitting

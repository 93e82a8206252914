#pragma once

#include "kerf/compare_options.h"
#include "session/session_state.h"

namespace kerf {

/// A session, and what it runs on.
struct Contender {
  const SessionState& session;
  const TensorMap& inputs;
};

/// The first tensor that differs, in the reference's order, among those that both compute under one
/// name and on which the reference's `outputs` depend. Subgraphs and functions are not entered.
///
/// Only a few tensors are held at a time, so the start of each model runs again for every batch.
std::optional<Divergence> find_divergence(const Contender& reference, const Contender& other,
                                          const std::vector<std::string>& outputs,
                                          std::optional<double> tolerance);

}  // namespace kerf

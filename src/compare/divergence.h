#pragma once

#include "base/function_ref.h"
#include "kerf/compare_options.h"
#include "session/session_state.h"

namespace kerf {

/// A session, and what it runs on.
struct Contender {
  const SessionState& session;
  const TensorMap& inputs;
};

/// Gets a tensor's comparison, and the node of the reference that computes it. Returns whether the
/// search goes on.
using InnerVisitor = FunctionRef<bool(const Node& node, const TensorComparison& tensor)>;

/// Compares the tensors that both compute under one name, and on which the reference's `outputs`
/// depend, in the reference's order. Subgraphs and functions are not entered.
///
/// Only a few tensors are held at a time, so the start of each model runs again for every batch.
void compare_inner_tensors(const Contender& reference, const Contender& other,
                           const std::vector<std::string>& outputs, std::optional<double> tolerance,
                           InnerVisitor visit);

/// The first of those tensors that differs, if any does.
std::optional<Divergence> find_divergence(const Contender& reference, const Contender& other,
                                          const std::vector<std::string>& outputs,
                                          std::optional<double> tolerance);

}  // namespace kerf

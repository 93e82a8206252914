#pragma once

#include <span>
#include <string>
#include <vector>

#include "kerf/split_options.h"
#include "split/cut_problem.h"

namespace kerf::splitting {

/// A strategy's whole answer.
struct Cut {
  Assignment assignment;
  size_t stage_count = 0;
  /// For each stage, whether it is the accelerator's. Empty if there is none.
  std::vector<bool> is_accelerated = {};
};

/// Even stages, cut at the narrowest points nearby.
Cut cut_evenly(const CutProblem& problem, size_t parts, Balance balance);

/// Stages that end with the named tensors or nodes.
Cut cut_at(const CutProblem& problem, std::span<const std::string> names);

/// A stage for each run of one of the operators.
Cut cut_by_operator(const CutProblem& problem, std::span<const std::string> operators);

/// The fewest stages that alternate between these operators and the rest.
Cut cut_by_support(const CutProblem& problem, std::span<const std::string> operators);

/// The fewest stages that each run within the one size, or a stage for each of several.
Cut cut_by_memory(const CutProblem& problem, std::span<const size_t> sizes, int threads);

/// Whether the node's operator is listed, in any case, with or without its domain, and those of its
/// subgraphs too.
bool is_supported(const Node& node, std::span<const std::string> operators);

}  // namespace kerf::splitting

#pragma once

#include <span>
#include <string>

#include "kerf/reports.h"

// The long parts of `kerf info`, as text.
namespace kerf {

std::string node_listing(std::span<const NodeSummary> nodes);
std::string weight_listing(std::span<const WeightSummary> weights);

/// Its name, with its scope in front if it has one.
std::string full_name(const std::string& scope, const std::string& name);

}  // namespace kerf

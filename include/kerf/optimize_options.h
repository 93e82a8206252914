#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "kerf/export.h"
#include "kerf/verification.h"

namespace kerf {

/// How optimize() verifies its result.
struct OptimizeOptions {
  VerifyOptions verify = {};
};

/// How many nodes have one operator.
struct OperatorChange {
  /// With its domain in front, unless that is the default one.
  std::string name;
  size_t before = 0;
  size_t after = 0;
};

/// Nodes in subgraphs and functions count too, and so does external data.
struct OptimizeReport {
  size_t nodes_before = 0;
  size_t nodes_after = 0;
  size_t bytes_before = 0;
  size_t bytes_after = 0;
  /// Those that were the most frequent come first.
  std::vector<OperatorChange> operators;
  Verification verification;
};

/// As `kerf optimize` prints it, without and with --json.
KERF_API std::string to_text(const OptimizeReport& report);
KERF_API std::string to_json(const OptimizeReport& report);

}  // namespace kerf

#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace kerf {

/// Nodes that one provider runs together.
struct PieceSummary {
  std::string provider;
  /// From 1 in a pipeline, and 0 in a single model.
  size_t stage = 0;
  /// By the model's own names.
  std::vector<std::string> nodes = {};
  double flops = 0;
  /// What each run copies to the provider, and back. The CPU copies nothing.
  double bytes_in = 0;
  double bytes_out = 0;
};

/// Why a provider does not run a node.
struct Refusal {
  std::string provider;
  std::string node;
  std::string op_type;
  std::string reason;
};

/// Which nodes go where. Nodes that are folded into constants go nowhere.
struct PartitionSummary {
  /// Those in use, in order of preference.
  std::vector<std::string> providers;
  /// In the order in which they run.
  std::vector<PieceSummary> pieces = {};
  std::vector<Refusal> refusals = {};
};

/// How fast a model runs on one provider, with the CPU for what that declines. In seconds.
struct ProviderTimes {
  std::string provider;
  double load = 0;
  /// It includes compiling for the device, and copying the weights there.
  double first_run = 0;
  double median = 0;
  /// How many pieces it runs, and their share of the arithmetic.
  size_t pieces = 0;
  double share = 0;
};

}  // namespace kerf

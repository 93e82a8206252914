#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kerf/sample_options.h"
#include "kerf/tensor_info.h"

namespace kerf {

/// Where to cut: give `parts` or `at`. With neither, the model is cut in two.
struct SplitOptions {
  /// This many stages of about equal compute, cut where little data crosses.
  std::optional<int> parts = {};
  /// Names of tensors or nodes. The stage before a cut is what its tensor needs. Names of which
  /// none depends on another make one cut together.
  std::vector<std::string> at = {};

  /// Whether to run the stages and the whole, and fail if they differ.
  bool verify = true;
  /// As a fraction of an output's largest magnitude. The default is 1e-4, and 1e-2 for float16.
  std::optional<double> tolerance = {};
  /// The inputs with which to weigh the nodes and to verify.
  SampleOptions samples = {};
  /// For verifying; 0 stands for every core.
  int threads = 0;
};

struct StageReport {
  size_t nodes = 0;
  /// At the report's input shapes.
  double flops = 0;
  double weight_bytes = 0;
  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;
};

struct SplitReport {
  std::vector<StageReport> stages;
  /// The shapes that the costs are for.
  std::map<std::string, Shape> input_shapes;
  /// If verified, how far the stages' results are from the whole's, measured as the tolerance is.
  std::optional<double> difference;
  /// If not, why.
  std::string unverified_because;
};

}  // namespace kerf

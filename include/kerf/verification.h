#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kerf/export.h"
#include "kerf/sample_options.h"

namespace kerf {

/// Told now and then how much of a long task is done, from 0 to 1, on the thread that asked
/// for the task. It may be null.
using Progress = std::function<void(std::string_view task, double fraction)>;

/// How a changed model is checked against the original: both run on the same inputs, and a
/// difference is an Error with the code Mismatch.
struct VerifyOptions {
  bool enabled = true;
  /// As a fraction of an output's largest magnitude. The default is 1e-4, and 1e-2 for float16.
  std::optional<double> tolerance = {};
  /// Inputs that are not given are random, with a batch of 2 and other open axes from 16 up.
  SampleOptions samples = {};
  /// 0 stands for every core.
  int threads = 0;
  Progress progress = {};
};

/// The outcome of a check that has not failed.
struct Verification {
  /// If verified, how far the results are from the original's, measured as the tolerance is.
  std::optional<double> difference = {};
  /// If not, why.
  std::string unverified_because = {};
  /// The shapes with which the models ran.
  std::map<std::string, Shape> input_shapes = {};
  /// Those, and then the shapes of any further runs.
  std::vector<std::map<std::string, Shape>> all_input_shapes = {};
};

/// One line for a terminal.
KERF_API std::string to_text(const Verification& verification);

}  // namespace kerf

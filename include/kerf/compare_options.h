#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kerf/export.h"
#include "kerf/sample_options.h"
#include "kerf/session_options.h"

namespace kerf {

/// How compare() runs the two sides, and when they agree.
struct CompareOptions {
  /// Inputs that are not given are random, and the same on both sides.
  SampleOptions samples = {};
  /// As a fraction of the reference's largest magnitude. The default is 1e-4, and 1e-2 if either
  /// side computes in float16 or bfloat16.
  std::optional<double> tolerance = {};
  /// Its `trust` does not count, since the models are open: give that to Pipeline::open().
  SessionOptions session = {};
  /// For the second model, if it is to run with other options than the first.
  std::optional<SessionOptions> second_session = {};
  /// Whether to look for the first inner tensor that differs, if an output does.
  bool searches_inside = true;
};

/// How far a tensor is from its reference. Errors are absolute.
struct TensorComparison {
  std::string name = {};
  ElementType type = ElementType::Undefined;
  Shape shape = {};
  /// The largest error over the reference's largest magnitude. Infinite if there is a `fault`.
  double difference = 0;
  double tolerance = 0;
  double largest_error = 0;
  double mean_error = 0;
  /// Absent for what is no array of numbers, or is all zeros on one side only.
  std::optional<double> cosine_similarity = {};
  /// Why no number says how far they differ, such as another shape or a NaN.
  std::string fault = {};

  bool agrees() const { return fault.empty() && difference <= tolerance; }
};

/// The first tensor that differs, in the order in which the first model computes them.
struct Divergence {
  TensorComparison tensor;
  /// The node of the first model that computes it.
  std::string node;
  std::string op_type;
};

/// What compare() finds.
struct CompareReport {
  /// Whether every output does.
  bool agree = true;
  std::vector<TensorComparison> outputs;
  std::optional<Divergence> first_divergence;
  std::map<std::string, Shape> input_shapes;
  std::vector<std::string> warnings;
};

/// As `kerf compare` prints it, without and with --json.
KERF_API std::string to_text(const CompareReport& report);
KERF_API std::string to_json(const CompareReport& report);

}  // namespace kerf

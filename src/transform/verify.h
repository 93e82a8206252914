#pragma once

#include <string>

#include "kerf/error.h"
#include "kerf/session_options.h"
#include "kerf/verification.h"
#include "pipeline/pipeline.h"

namespace kerf {

/// What verifying needs to know about a change.
struct Change {
  /// For messages, such as "the optimized model".
  std::string result = "the changed model";
  /// What the user can do about a difference, besides raising the tolerance.
  std::string remedy = "";
  /// The default tolerance is at least this, for a change that loses precision.
  double least_tolerance = 0;
  /// The engine shares rules with the passes. Applied to both sides, they would hide their faults.
  OptimizationLevel optimization = OptimizationLevel::None;
  /// For messages, like `result`.
  std::string original = "the original";
  /// Whether to verify again with other sizes of the open axes.
  bool tries_several_sizes = false;
};

/// A pipeline of this one stage, which is what a session runs.
PipelinePtr pipeline_of(ModelPtr model);

/// Whether the error says only that Kerf cannot run the model, or not on made-up inputs.
bool prevents_verifying(const Error& error, const SampleOptions& samples);

/// Runs a pipeline once. Large weights are streamed, under a budget that grows until the run fits.
std::vector<Tensor> run_in_bounded_memory(const PipelinePtr& pipeline, const TensorMap& inputs,
                                          const std::vector<std::string>& outputs,
                                          SessionOptions options);

/// Runs both on the same inputs, made up for `after` where none are given, and with the same
/// random numbers. Throws a Mismatch if an output differs by more than the tolerance, so call it
/// before anything is written. What Kerf cannot run is reported as unverified.
Verification verify_change(const PipelinePtr& before, const PipelinePtr& after,
                           const VerifyOptions& options, const Change& change = {});

Verification verify_change(const ModelPtr& before, const ModelPtr& after,
                           const VerifyOptions& options, const Change& change = {});

}  // namespace kerf

#include "transform/verify.h"

#include <algorithm>

#include "base/fail.h"
#include "compare/difference.h"
#include "compare/same_conditions.h"
#include "compare/samples.h"
#include "session/session_state.h"

namespace kerf {
namespace {

std::vector<Tensor> run(const PipelinePtr& pipeline, const TensorMap& inputs,
                        const std::vector<std::string>& outputs, const SessionOptions& options) {
  return SessionState(pipeline, options).run(in_precision_of(*pipeline, inputs), outputs);
}

/// Whether the error says only that Kerf cannot run the model, or not on made-up inputs.
bool prevents_verifying(const Error& error, const SampleOptions& samples) {
  const bool is_made_up = samples.given.empty() && samples.shapes.empty() && samples.dims.empty();
  return error.code() == ErrorCode::Unsupported || error.code() == ErrorCode::OutOfMemory ||
         (error.code() == ErrorCode::InvalidInput && is_made_up);
}

double checked_difference(const std::string& name, const Tensor& expected, const Tensor& actual,
                          std::optional<double> given_tolerance, const Change& change) {
  const TensorComparison comparison = compare_tensors(name, expected, actual);
  const double difference = comparison.difference;
  const double tolerance =
      given_tolerance.value_or(std::max(change.least_tolerance, comparison.tolerance));
  if (difference <= tolerance) return difference;
  if (!comparison.fault.empty()) {
    fail(ErrorCode::Mismatch, "the output {} of {} {}; {}", quote(name), change.result,
         comparison.fault, change.remedy.empty() ? "give real inputs with -i" : change.remedy);
  }
  fail(ErrorCode::Mismatch,
       "the output {} of {} differs from {}'s by {:.2g}, and the tolerance is {:.2g}; "
       "{}raise --tolerance if rounding explains it",
       quote(name), change.result, change.original, difference, tolerance,
       change.remedy.empty() ? "" : change.remedy + ", or ");
}

}  // namespace

Verification verify_change(const PipelinePtr& before, const PipelinePtr& after,
                           const VerifyOptions& options, const Change& change) {
  check_tolerance(options.tolerance);
  if (!options.enabled) return {.unverified_because = "verification was turned off"};
  const SessionOptions session{.threads = options.threads, .optimization = change.optimization};
  const auto [original, changed] = with_same_random_numbers(before, after);
  const std::vector<std::string>& names = before->outputs;

  SampleOptions samples = options.samples;
  TensorMap inputs;
  std::vector<Tensor> expected;
  try {
    samples.given = in_precision_of(*after, samples.given);
    inputs = make_samples(*after, samples, kRevealingSizes);
    expected = run(original, inputs, names, session);
  } catch (const Error& error) {
    if (!prevents_verifying(error, samples)) throw;
    return {.unverified_because = error.what()};
  }
  std::vector<Tensor> actual;
  try {
    actual = run(changed, inputs, names, session);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::Unsupported || error.code() == ErrorCode::OutOfMemory)
      return {.unverified_because = error.what()};
    fail(ErrorCode::Mismatch, "{} runs, but {} does not: {}", change.original, change.result,
         error.what());
  }

  double largest = 0;
  for (size_t i = 0; i < names.size(); ++i) {
    largest = std::max(
        largest, checked_difference(names[i], expected[i], actual[i], options.tolerance, change));
  }
  Verification verification{.difference = largest};
  for (const auto& [name, tensor] : inputs) verification.input_shapes[name] = tensor.shape();
  return verification;
}

Verification verify_change(const ModelPtr& before, const ModelPtr& after,
                           const VerifyOptions& options, const Change& change) {
  const auto pipeline = [](const ModelPtr& model) -> PipelinePtr {
    return std::make_shared<PipelineDefinition>(PipelineDefinition::of(model));
  };
  return verify_change(pipeline(before), pipeline(after), options, change);
}

}  // namespace kerf

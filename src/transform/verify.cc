#include "transform/verify.h"

#include <algorithm>

#include "base/fail.h"
#include "base/function_ref.h"
#include "compare/difference.h"
#include "compare/same_conditions.h"
#include "compare/samples.h"
#include "passes/cost.h"
#include "session/session_state.h"

namespace kerf {
namespace {

/// Models with fewer bytes of weights run without a budget.
constexpr size_t kFirstBudget = size_t{256} << 20;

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

/// One run of each, on the same inputs. `advance` is called after the first.
Verification verify_once(const PipelinePtr& original, const PipelinePtr& changed,
                         const VerifyOptions& options, const Change& change,
                         FunctionRef<void()> advance) {
  const std::vector<std::string>& names = original->outputs;
  SampleOptions samples = options.samples;
  TensorMap inputs;
  const auto run = [&](const PipelinePtr& pipeline) {
    return run_in_bounded_memory(pipeline, in_precision_of(*pipeline, inputs), names,
                                 {.threads = options.threads, .optimization = change.optimization});
  };
  std::vector<Tensor> expected;
  try {
    samples.given = in_precision_of(*changed, samples.given);
    inputs = make_samples(*changed, samples, kRevealingSizes);
    expected = run(original);
  } catch (const Error& error) {
    if (!prevents_verifying(error, samples)) throw;
    return {.unverified_because = error.what()};
  }
  advance();
  std::vector<Tensor> actual;
  try {
    actual = run(changed);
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
  verification.all_input_shapes = {verification.input_shapes};
  return verification;
}

}  // namespace

PipelinePtr pipeline_of(ModelPtr model) {
  return std::make_shared<PipelineDefinition>(PipelineDefinition::of(std::move(model)));
}

bool prevents_verifying(const Error& error, const SampleOptions& samples) {
  const bool is_made_up = !gives_sizes(samples);
  return error.code() == ErrorCode::Unsupported || error.code() == ErrorCode::OutOfMemory ||
         (error.code() == ErrorCode::InvalidInput && is_made_up);
}

std::vector<Tensor> run_in_bounded_memory(const PipelinePtr& pipeline, const TensorMap& inputs,
                                          const std::vector<std::string>& outputs,
                                          SessionOptions options) {
  double weight_bytes = 0;
  for (const ModelPtr& stage : pipeline->stages)
    weight_bytes += total_bytes(weights_of(stage->graph));
  for (size_t budget = kFirstBudget;; budget *= 2) {
    options.memory_budget = static_cast<double>(budget) < weight_bytes ? budget : 0;
    try {
      return SessionState(pipeline, options).run(inputs, outputs);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::OutOfMemory || options.memory_budget == 0) throw;
    }
  }
}

Verification verify_change(const PipelinePtr& before, const PipelinePtr& after,
                           const VerifyOptions& options, const Change& change) {
  check_tolerance(options.tolerance);
  if (!options.enabled) return {.unverified_because = "verification was turned off"};
  const auto [original, changed] = with_same_random_numbers(before, after);
  const std::vector<std::map<std::string, Shape>> others =
      change.tries_several_sizes ? other_shapes(*after, options.samples)
                                 : std::vector<std::map<std::string, Shape>>();
  const auto report = [&](double trials) {
    if (options.progress)
      options.progress("Verifying", trials / static_cast<double>(others.size() + 1));
  };

  report(0);
  Verification verification = verify_once(original, changed, options, change, [&] { report(0.5); });
  VerifyOptions resized = options;
  for (size_t i = 0; i < others.size() && verification.difference; ++i) {
    const auto done = static_cast<double>(i + 1);
    report(done);
    resized.samples.shapes = others[i];
    try {
      const Verification next =
          verify_once(original, changed, resized, change, [&] { report(done + 0.5); });
      if (!next.difference) continue;
      verification.difference = std::max(verification.difference, next.difference);
      verification.all_input_shapes.push_back(next.input_shapes);
    } catch (const Error& error) {
      // The original need not run at every size that its shapes allow.
      if (error.code() == ErrorCode::Mismatch) throw;
    }
  }
  report(static_cast<double>(others.size() + 1));
  return verification;
}

Verification verify_change(const ModelPtr& before, const ModelPtr& after,
                           const VerifyOptions& options, const Change& change) {
  return verify_change(pipeline_of(before), pipeline_of(after), options, change);
}

}  // namespace kerf

#include <algorithm>

#include "base/fail.h"
#include "compare/difference.h"
#include "compare/samples.h"
#include "session/session_state.h"
#include "split/splitter.h"

namespace kerf {
namespace {

/// Sizes of 1 would hide a tensor that is broadcast or transposed by mistake.
constexpr SizePreference kVerifiedSizes = {.batch = 2, .least = 16};

bool draws_random_numbers(const Node& node) {
  if (node.op_type.starts_with("Random") || node.is("Bernoulli") || node.is("Multinomial"))
    return true;
  std::vector<const Graph*> inner = subgraphs_of(node);
  if (node.function) inner.push_back(node.function->body.get());
  return std::ranges::any_of(inner, [](const Graph* graph) {
    return std::ranges::any_of(graph->nodes(), draws_random_numbers);
  });
}

}  // namespace

void verify_split(const PipelinePtr& whole, const PipelinePtr& stages, const SplitOptions& options,
                  SplitReport& report) {
  if (options.tolerance && !(*options.tolerance >= 0)) {
    fail(ErrorCode::InvalidArgument, "the tolerance is {}; give one from 0 up", *options.tolerance);
  }
  const SessionOptions session_options{.threads = options.threads};
  TensorMap inputs;
  std::vector<Tensor> expected;
  try {
    const SessionState session(whole, session_options);
    inputs = make_samples(*whole, options.samples, kVerifiedSizes);
    expected = session.run(inputs, whole->outputs);
    if (std::ranges::any_of(whole->stages[0]->graph.nodes(), draws_random_numbers)) {
      report.unverified_because = "the model draws random numbers";
      return;
    }
  } catch (const Error& error) {
    // A model that Kerf cannot run, or not on made-up inputs, can still be cut.
    const bool is_made_up =
        error.code() == ErrorCode::InvalidInput && options.samples.given.empty();
    if (error.code() != ErrorCode::Unsupported && !is_made_up) throw;
    report.unverified_because = error.what();
    return;
  }

  const std::vector<Tensor> actual =
      SessionState(stages, session_options).run(inputs, whole->outputs);
  double largest = 0;
  for (size_t i = 0; i < expected.size(); ++i) {
    const double difference = relative_difference(expected[i], actual[i]);
    const double tolerance = options.tolerance.value_or(default_tolerance(expected[i].type()));
    if (difference > tolerance) {
      fail(ErrorCode::Mismatch,
           "the stages' output {} differs from the whole model's by {:.2g}, and the tolerance is "
           "{:.2g}; cut elsewhere, "
           "or raise --tolerance if rounding explains it",
           quote(whole->outputs[i]), difference, tolerance);
    }
    largest = std::max(largest, difference);
  }
  report.difference = largest;
}

}  // namespace kerf

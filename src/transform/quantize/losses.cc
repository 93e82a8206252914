#include "transform/quantize/losses.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include "compare/difference.h"
#include "compare/same_conditions.h"
#include "passes/model_pass.h"
#include "session/session_state.h"
#include "transform/quantize/layer_writer.h"
#include "transform/verify.h"

namespace kerf::quantizer {
namespace {

/// A layer, and the sums of the squares of its errors and of its results.
struct Trial {
  LayerLoss loss;
  std::string result;
  double error_squares = 0;
  double result_squares = 0;
};

void show_progress(const VerifyOptions& options, const char* task, size_t done, size_t count) {
  if (options.progress)
    options.progress(task, static_cast<double>(done) / static_cast<double>(count));
}

/// Puts the quantized form of each layer beside it, so that one run measures them all. Each trial
/// gets two of the `probes`.
void add_trials(Graph& graph, int64_t opset, Scheme& scheme, std::vector<Trial>& trials,
                std::vector<std::string>& probes) {
  const Choice choice = scheme.choose(graph, true);
  const Placement* placement = choice.placement ? &*choice.placement : nullptr;
  std::unordered_map<const Value*, const Node*> layers_by_result;
  for (const Node* node : choice.layers)
    layers_by_result[placement ? placement->result_of(*node) : node->output()] = node;

  NodeWriter writer{graph, opset, graph.begin()};
  LayerWriter layer_writer(writer, scheme.scales, placement);
  while (writer.position != graph.end()) {
    Value* result = writer.position++->output();
    const auto found = layers_by_result.find(result);
    if (found == layers_by_result.end()) continue;
    const Node& node = *found->second;
    Value* twin = layer_writer.write(node, Layer::of(node).value(), "");
    if (placement && placement->rounded.contains(result)) twin = layer_writer.round(twin, result);
    for (Value* tensor : {writer.add("Sub", {twin, result}), result}) {
      Value* probe = writer.add("ReduceSumSquare", {writer.cast(tensor, ElementType::Float32)});
      graph.add_output(probe);
      probes.push_back(probe->name());
    }
    trials.push_back({{node.label(), node.op_type}, node.output()->name()});
  }
}

void merge_into(TensorComparison& total, const TensorComparison& run) {
  total.difference = std::max(total.difference, run.difference);
  total.largest_error = std::max(total.largest_error, run.largest_error);
  total.mean_error += run.mean_error;
  total.cosine_similarity = std::min(total.cosine_similarity, run.cosine_similarity);
  if (total.fault.empty()) total.fault = run.fault;
}

}  // namespace

std::vector<LayerLoss> rank_layers(const ModelDefinition& model, Scheme& scheme,
                                   std::span<const TensorMap> samples,
                                   const QuantizeOptions& options) {
  std::vector<Trial> trials;
  std::vector<std::string> probes;
  const auto pass = [&](Graph& graph, const GraphPlace& place) {
    if (place.kind == GraphPlace::Kind::Main)
      add_trials(graph, imported_version(place.opsets, ""), scheme, trials, probes);
  };
  const ModelPtr probed = std::make_shared<const ModelDefinition>(apply_to_graphs(model, pass));
  if (trials.empty()) return {};
  const SessionState session(pipeline_of(probed), {.threads = options.verify.threads});
  for (size_t done = 0; done < samples.size(); ++done) {
    show_progress(options.verify, "Measuring the layers", done, samples.size());
    const std::vector<Tensor> sums = session.run(samples[done], probes);
    for (size_t i = 0; i < trials.size(); ++i) {
      trials[i].error_squares += sums[2 * i].values<float>()[0];
      trials[i].result_squares += sums[2 * i + 1].values<float>()[0];
    }
  }

  std::multimap<double, Trial*, std::greater<>> ranking;
  for (Trial& trial : trials) {
    const double ratio = trial.error_squares == 0 ? 0 : trial.error_squares / trial.result_squares;
    trial.loss.error =
        std::isnan(ratio) ? std::numeric_limits<double>::infinity() : std::sqrt(ratio);
    ranking.emplace(trial.loss.error, &trial);
  }
  std::vector<LayerLoss> losses;
  for (const auto& [error, trial] : ranking) {
    trial->loss.is_kept = losses.size() < options.keep_worst;
    if (trial->loss.is_kept) scheme.worst.insert(trial->result);
    losses.push_back(trial->loss);
  }
  return losses;
}

std::vector<TensorComparison> compare_outputs(const ModelPtr& original, const ModelPtr& quantized,
                                              std::span<const TensorMap> samples,
                                              const VerifyOptions& options) {
  const auto [before, after] =
      with_same_random_numbers(pipeline_of(original), pipeline_of(quantized));
  // The engine shares rules with the preparation, whose faults they would hide.
  const SessionState reference(
      before, {.threads = options.threads, .optimization = OptimizationLevel::None});
  const SessionState session(after, {.threads = options.threads});
  const std::vector<std::string>& names = before->outputs;
  std::vector<TensorComparison> totals;
  for (size_t done = 0; done < samples.size(); ++done) {
    show_progress(options, "Measuring the outputs", done, samples.size());
    const std::vector<Tensor> expected = reference.run(samples[done], names);
    const std::vector<Tensor> actual = session.run(samples[done], names);
    for (size_t i = 0; i < names.size(); ++i) {
      TensorComparison run = compare_tensors(names[i], expected[i], actual[i], options.tolerance);
      run.mean_error /= static_cast<double>(samples.size());
      if (done == 0) {
        totals.push_back(run);
      } else {
        merge_into(totals[i], run);
      }
    }
  }
  return totals;
}

}  // namespace kerf::quantizer
